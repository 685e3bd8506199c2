import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { diagnoseRouting } from "../../../harness/campaign/diagnosis.js";
import { Analysis } from "../../../harness/checkers/analysis.js";
import { routesIn } from "../../../harness/checkers/routes.js";
import { authorsIn } from "../../../harness/model/authors.js";
import { remedyFor } from "../../../harness/model/remedies.js";
import { deliveredRowOf, RowStates } from "../../../harness/model/row-states.js";
import { against, MARK, Story } from "./story.js";

const lossIn = (story: Story) => story.expire((nudge) => story.publish([nudge])).violations;

describe("the cause of a loss", () => {
  test("is marks-early for a relay that marks each row and then publishes it, even if the broker refused", () => {
    const story = new Story().stage(1, 2).claim([0, 1]).mark("a", [0]).publish([0]).mark("a", [1]).refused(1);
    story.fault({ do: "refuse", actor: "a", service: "rabbitmq" });
    const message = expect.stringContaining("set outbox.sent_at");
    expect(lossIn(story)).toMatchObject([{ cause: "marks-early", evidence: MARK, message }]);
  });

  test.each([false, true])("quotes the column with which the event was given up (streaming: %s)", (streaming) => {
    const story = new Story();
    if (streaming) story.incident("streaming");
    story.stage(1).relay([0]).stage(2).claim([1]).refused(1);
    story.write("UPDATE outbox SET failed_at = now()", [1], { failed_at: "noon" });
    if (streaming) story.step({ operation: "checkpoint", events: [1] });
    const message = expect.stringMatching(
      /Relay a set outbox.failed_at to 'noon' .* had refused it .* never read the row again/,
    );
    expect(lossIn(story)).toMatchObject([{ cause: "sets-aside", kind: undefined, message }]);
  });

  test("is a mark of a row that was never read", () => {
    const story = new Story().stage(1, 2).claim([0]).publish([0]).mark("a", [0, 1]);
    expect(lossIn(story)).toMatchObject([{ cause: "marks-unread-rows", events: [1] }]);
  });

  test("needs no nudge where the row looks delivered", () => {
    expect(against(new Story().stage(1).claim([0]).mark().kill().drain("expired"))).toEqual([
      "no-loss/marks-early [0]",
    ]);
  });
});

test("a run from which an event's sends are removed never passes", () => {
  const round = fc.record({ aggregate: fc.integer({ min: 1, max: 3 }), kill: fc.boolean(), marks: fc.boolean() });
  const property = fc.property(
    fc.array(round, { minLength: 1, maxLength: 6 }),
    fc.nat(),
    fc.constantFrom("settled", "expired", "restless"),
    fc.boolean(),
    (rounds, pick, outcome, unseen) => {
      const story = new Story("kafka", "rabbitmq");
      for (const [event, { aggregate, kill, marks }] of rounds.entries()) {
        story.stage(aggregate).claim([event]);
        if (kill) story.publish([event]).kill().claim([event]);
        story.publish([event]);
        if (marks) story.mark("a", [event]);
      }
      expect(against(story.drain())).toEqual([]);
      const { history } = story;
      const [gone, sink] = [pick % rounds.length, history.sinks[(pick >> 8) % 2]];
      sink.sends = sink.sends.filter(({ event }) => event !== gone);
      if (unseen)
        history.steps = history.steps.filter((step) => !(step.events.includes(gone) && step.service === sink.broker));
      expect(against(story.drain(outcome))).not.toEqual([]);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 100 });
});

describe("the rows of a delivered event", () => {
  const set = (commit: number, ...columns: [string, string | null, string | null][]) => ({
    at: commit,
    commit,
    table: "outbox",
    kind: "update",
    events: [0],
    columns: columns.map(([name, from, to]) => ({ name, from, to })),
  });
  const column = (name: string, value?: string) => ({ table: "outbox", kind: "update", column: name, value });
  const claim = set(1, ["state", "new", "busy"], ["owner", null, "a"]);
  const mark = (at: string) => set(2, ["state", "busy", "sent"], ["owner", "a", null], ["sent_at", null, at]);
  const marksAfter = (delivered, ...changes) => {
    const states = new RowStates(delivered);
    return changes.map((change) => states.apply(change) ?? states.markOf(0)?.exact);
  };

  test("are what all such rows end with, leaving open a value that differs", () => {
    expect(
      deliveredRowOf([
        [claim, mark("noon")],
        [claim, mark("one")],
      ]),
    ).toEqual([column("state", "sent"), column("sent_at")]);
  });

  test("are unknown if nothing changes, or a claim looks the same", () => {
    const touched = (at: string) => [set(1, ["at", null, "first"]), set(2, ["at", "first", at])];
    expect([deliveredRowOf([]), deliveredRowOf([touched("noon"), touched("one")])]).toEqual([undefined, undefined]);
  });

  test("are met by the mark, and no longer once it is taken back", () => {
    const delivered = [column("state", "sent"), column("sent_at")];
    const back = set(3, ["sent_at", "two", null]);
    expect(marksAfter(delivered, claim, mark("two"), back)).toEqual([undefined, true, undefined]);
  });

  test("may have another count of attempts, but a lone number is a status", () => {
    const counted = deliveredRowOf([[set(1, ["tries", "0", "1"], ["state", "new", "sent"])]]);
    expect(marksAfter(counted, set(1, ["tries", "0", "3"]), set(2, ["state", "new", "sent"]))).toEqual([
      undefined,
      false,
    ]);
    const status = deliveredRowOf([[set(1, ["state", "0", "1"])]]);
    expect(marksAfter(status, set(1, ["state", "0", "2"]), set(2, ["state", "2", "1"]))).toEqual([undefined, true]);
  });
});

describe("the author of a change", () => {
  const authors = ({ history }: Story) =>
    history.changes
      .map(authorsIn(history))
      .map((author) => author && `${author.write.actor}: ${author.write.statement}`);

  test("is the write to its table, in the transaction that committed then", () => {
    const story = new Story().stage(1, 2).query("UPDATE outbox", { wrote: true });
    story.write("UPDATE stats", [0], { sent_at: "noon" }).mark("b", [1]);
    expect(authors(story)).toEqual(["a: UPDATE outbox", `b: ${MARK}`]);
  });

  test("may be a function, whose reply shows no write", () => {
    const story = new Story().stage(1).write("SELECT finish(?)", [0], { sent_at: "noon" }, { wrote: undefined });
    expect(authors(story)).toEqual(["a: SELECT finish(?)"]);
  });

  test("is a COMMIT whose reply was lost, but no relay that committed long before", () => {
    const story = new Story().stage(1).mark("a", [0]);
    story.history.changes[0].at = story.tick(100);
    expect(authors(story)).toEqual([undefined]);
    const commit = story.history.steps.at(-1);
    Object.assign(commit, { dropped: commit.answered, answered: undefined, ends: undefined });
    expect(authors(story)).toEqual([`a: ${MARK}`]);
  });
});

describe("routes", () => {
  const to = (event: number, key: string, fields = {}) => ({
    messages: [{ events: [event], destination: "orders", key, headers: ["type"], durable: true, ...fields }],
  });
  const learned = (...keys: string[]) => {
    const story = new Story();
    for (const [event, key] of keys.entries()) story.stage(event + 1).publish([event], to(event, key));
    return routesIn([new Analysis(story.history)]);
  };
  const routes = learned("order.1", "order.2", "order.3");
  const afterRefusal = (first, second) => {
    const story = new Story().stage(7).fault({ do: "refuse", actor: "a", service: "rabbitmq" });
    story.history.learned = { routes };
    story.publish([0], { ...first, stored: false, outcome: "error", refused: [0] });
    return against(story.publish([0], second).drain());
  };

  test("are learned where three aggregates agree, but for their numbers", () => {
    expect(routes).toEqual({ rabbitmq: { 1: "orders order.#" } });
    expect([learned("a", "a"), learned("a", "a", "a", "b")]).toEqual([{ rabbitmq: {} }, { rabbitmq: {} }]);
  });

  test.each([
    [[], to(0, "order.7"), to(0, "order.7", { headers: ["retries", "type"] })],
    [["intact/changes-route [0]"], to(0, "order.7"), to(0, "dead")],
    [["intact/changes-route [0]"], to(0, "dead"), to(0, "dead")],
    [["intact/changes-on-retry [0]"], to(0, "order.7"), to(0, "order.7", { headers: [] })],
    [["intact/changes-on-retry [0]"], to(0, "order.7"), to(0, "order.7", { durable: false })],
  ])("and a retry is held to them: %j", (expected, first, second) => {
    expect(afterRefusal(first, second)).toEqual(expected);
  });

  test("that give each event one sink are a mistake in the config, unlike a failed or missing publish", () => {
    const split = () =>
      new Story("kafka", "rabbitmq")
        .stage(1, 2)
        .publish([0], { sinks: ["kafka"] })
        .publish([1], { sinks: ["rabbitmq"] });
    expect(diagnoseRouting(split())).toContain("sent agg-1 v1 to kafka, and never tried rabbitmq");
    const others = [
      split().refused(0),
      split().stage(3),
      new Story("kafka", "rabbitmq").stage(1).publish([0], { sinks: ["kafka"] }),
    ];
    expect(others.map(diagnoseRouting)).toEqual([undefined, undefined, undefined]);
  });
});

test.each([
  ["rabbitmq", "node", /persistent: true in amqplib\.$/, /pika|kafkajs/],
  ["rabbitmq", "/usr/bin/python3.12", /pika/, /amqplib/],
  ["rabbitmq", "./relay", /amqplib.*pika/, /kafkajs/],
  ["kafka", "node", /kafkajs/, /amqplib|franz/],
  ["kafka", "java", /acks/, /kafkajs|franz/],
])("a remedy fits %s and the client of %s", (service, program, wanted, unwanted) => {
  const remedy = remedyFor({ guarantee: "no-loss", cause: "not-durable", service }, { relay: { command: [program] } });
  expect(remedy).toMatch(wanted);
  expect(remedy).not.toMatch(unwanted);
});
