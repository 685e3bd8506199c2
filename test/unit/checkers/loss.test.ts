import { describe, expect, test } from "vitest";
import { against, Story } from "./story.js";

const one = (...brokers) => new Story(...brokers).stage(1);
const nothing = () => {};

test("a cause tells whether the fault came before or after the relay's last work on the event", () => {
  const claimed = (story) => story.write("UPDATE outbox SET owner = ?", [0], { owner: "a" });
  const cut = { do: "cut", actor: "a", service: "postgres" };
  expect(claimed(one()).fault(cut).expire().violations[0].message).toContain("Then relay a's connection");
  expect(claimed(one().fault(cut)).expire().violations[0].message).toContain("Earlier, relay a's connection");
});

describe("loss or stall", () => {
  test("an event that a later one has passed is lost", () => {
    const judgement = one().expire();
    expect(against(judgement)).toEqual(["no-loss/never-published [0]"]);
    expect(judgement.violations[0].needsConfirming).toBe(true);
    expect(judgement.sinks.rabbitmq).toMatchObject({ sends: 0, distinct: 0 });
  });

  test("if the later one does not come either, the relay has stalled and loss is not tested", () => {
    const judgement = one().expire(nothing);
    expect(against(judgement)).toEqual(["progress/stalls [0]"]);
    expect(judgement.guarantees["no-loss"].state).toBe("not-tested");
  });

  test("an event that needed the nudge is no progress, and no loss", () => {
    const story = one();
    expect(against(story.expire((nudge) => story.relay([0, nudge])))).toEqual(["progress/notify-only [0]"]);
  });

  test("an event that a dead session still locks is not lost", () => {
    const story = one().claim([0]).fault({ do: "silence", actor: "a", service: "postgres" });
    story.incident("disconnected", "a", "postgres").history.faults[0].holdsLocks = true;
    expect(against(story.expire())).toEqual(["progress/no-deadline-on-the-server [0]"]);
  });

  test("every sink must have it", () => {
    const { violations } = one("kafka", "rabbitmq")
      .publish([0], { sinks: ["kafka"] })
      .expire();
    expect(violations).toMatchObject([{ guarantee: "no-loss", sink: "rabbitmq" }]);
  });

  test("every lost event is counted, however many", () => {
    const { violations } = new Story().stage(...Array(70).fill(1)).expire();
    expect(violations).toMatchObject([{ guarantee: "no-loss", count: 70 }]);
  });

  test("a missing event is no pass, whatever the drain says", () => {
    expect(against(one().drain("settled"))).toEqual(["a committed event is missing, though the drain had ended"]);
    expect(against(one().drain("expired"))).toEqual(["progress/stalls [0]"]);
  });
});

describe("a poison event", () => {
  const poisoned = () => new Story().stage(1).poison(1).stage(1, 2).refused(1);

  test("is not owed, and nor are its aggregate's later events", () => {
    expect(against(poisoned().publish([0, 3]).mark("a", [0, 3]).drain())).toEqual([]);
  });

  test("is lost if it is marked like any delivered event", () => {
    expect(against(poisoned().publish([0, 3]).mark("a", [0, 1, 3]).drain())).toEqual(["no-loss/ignores-refusal [1]"]);
  });

  test("frees neither earlier events nor other aggregates", () => {
    const judgement = poisoned().expire(nothing);
    expect(judgement.violations).toMatchObject([{ guarantee: "progress", kind: "poison-blocks" }]);
    expect(judgement.violations[0].events).toEqual([0, 3]);
  });

  test("frees nothing if it was rolled back", () => {
    const story = new Story().poison(1).end(0, "rolled-back").stage(1);
    expect(story.drain("expired").violations).toMatchObject([{ events: [1] }]);
  });
});

test.each([
  ["kafka", "none", ["no-loss/weak-acks [0]"]],
  ["kafka", "leader", ["no-loss/weak-acks [0]"]],
  ["kafka", "all", []],
  ["rabbitmq", "none", []],
] as const)("a delivered publish to %s with acks=%s", (broker, acks, expected) => {
  expect(against(one(broker).publish([0], { acks }).drain())).toEqual(expected);
});

const lasting = (story: Story, action, during = nothing) => story.fault(action, () => [during(), story.tick(2000)]);
const outage = { do: "network", actor: "a", service: "rabbitmq", effect: "outage" };
const streaming = () => new Story().incident("streaming");
/** Relay a is seen to mark after the ack, and then event 1 is staged. */
const usually = () => one().relay([0]).stage(2);

const LOSSES: Record<string, (story: Story) => Story> = {
  "marks-early": (story) => story.claim([0]).mark().kill(),
  "ignores-refusal": () => usually().claim([1]).refused(1).mark(),
  "ignores-unroutable": (story) =>
    lasting(story, { do: "unbind", service: "rabbitmq" }, () => void story.publish([0], { stored: false })),
  "not-durable": (story) =>
    story.publish([0], { stored: false, transient: true }).fault({ do: "crash", service: "rabbitmq" }),
  "skips-late-commit": () => {
    const story = new Story();
    story.begin(1);
    return story.stage(2).relay([1]).end(0);
  },
  "confirms-early": () =>
    streaming()
      .stage(1)
      .step({ operation: "checkpoint", events: [0] })
      .kill(),
  "resumes-mid-transaction": () => {
    const story = streaming();
    story.history.receipts.push({ at: story.tick(), actor: "a", via: "replication", events: story.begin(1, 2) });
    return story.end(0).publish([0]).kill();
  },
  "loses-position": () => streaming().kill().stage(1),
  "spends-retries": (story) => {
    story.relay([0]).stage(2).claim([1]);
    return lasting(story, outage, () => void story.refused(1).refused(1).refused(1).mark());
  },
  "orphans-claim": () =>
    usually()
      .write("UPDATE outbox SET owner = ?", [1], { owner: "a" }, { claimed: [1] })
      .kill(),
  "reuses-sequence": () => one("kafka").publish([0], { stored: false }),
  "miscredits-ack": () => usually().stage(3).claim([1, 2]).refused(1).publish([2]).mark().kill(),
  "deletes-unsent": (story) =>
    lasting(story, outage, () => void story.write("DELETE FROM outbox WHERE at < ?", [0], "delete")),
};

test.each(Object.entries(LOSSES))("a loss is put down to %s", (kind, tell) => {
  const story = tell(one());
  const { violations } = story.expire((nudge) => story.publish([nudge]));
  expect(violations).toMatchObject([{ guarantee: "no-loss", kind, count: 1 }]);
  expect(violations[0].message).toMatch(/^agg-\d v1 was lost\. [A-Z]/);
  for (const step of violations[0].steps) expect(story.history.steps[step]).toBeDefined();
});

test("an event is not said to be committed while the relay was down, if it was begun before the kill or after the restart", () => {
  const [during, after] = [new Story(), new Story()];
  during.begin(1);
  during.kill().end(0);
  after.kill().incident("ready").stage(1);
  for (const story of [during, after])
    expect(story.expire((nudge) => story.publish([nudge])).violations).toMatchObject([{ cause: "never-published" }]);
});

test.each([
  ["no-deadline-on-rabbitmq", () => one().fault({ do: "silence", actor: "a", service: "rabbitmq" })],
  ["never-recovers", () => one().fault({ do: "cut", actor: "a", service: "postgres" })],
  ["crash-loop", () => one().incident("exited").incident("exited").incident("exited")],
  ["waits-on-gap", () => one().end(0, "rolled-back").stage(2)],
])("a stall is put down to %s", (cause, tell) => {
  expect(tell().expire(nothing).violations).toMatchObject([{ guarantee: "progress", cause }]);
});
