import { describe, expect, test } from "vitest";
import { judge } from "../../../harness/checkers/judge.js";
import { repeatsOf } from "../../../harness/checkers/repeats.js";
import { against, Story } from "./story.js";

const NO_FAULT = "bounded-duplicates/repeats-with-no-fault";
const TABLE = "bounded-duplicates/resends-the-table";
const INSTANCES = "bounded-duplicates/instances-repeat";
const cut = (actor = "a") => ({ do: "cut", actor, service: "postgres" }) as const;
const twoEvents = () => new Story().stage(1, 2);
/** Relay a has published both events, and marked neither. */
const midBatch = () => twoEvents().claim([0, 1]).publish([0, 1]);

describe("with no fault", () => {
  test("a relay may not repeat itself", () => {
    expect(against(midBatch().publish([1]).mark().drain())).toEqual([`${NO_FAULT} [1]`]);
  });

  test("two relays may not repeat each other", () => {
    expect(against(midBatch().relay([0, 1], "b").mark().drain())).toEqual([`${INSTANCES} [0,1]`]);
  });

  test("a relay's own exit is no excuse", () => {
    expect(against(midBatch().incident("exited").relay([0, 1]).drain())).toEqual([`${NO_FAULT} [0,1]`]);
  });

  test("nor is what the writer does", () => {
    const story = midBatch();
    const [[undone], [late]] = [story.begin(3), story.begin(4)];
    story.end(undone, "rolled-back").end(late).publish([0, late]).mark();
    expect(against(story.drain())).toEqual([`${NO_FAULT} [0]`]);
  });

  test("an attempt that the broker did not store is no repeat", () => {
    expect(against(midBatch().publish([0], { stored: false }).mark().drain())).toEqual([]);
  });
});

describe("a kill", () => {
  test.each(["a", "b"])("excuses one repeat of what was not marked, by relay %s", (successor) => {
    const story = midBatch().kill().relay([0, 1], successor);
    expect(against(story.drain())).toEqual([]);
    expect(story.drain().sinks.rabbitmq).toMatchObject({ sends: 4, distinct: 2 });
    expect(repeatsOf(story.history).map(({ fault }) => fault)).toEqual([0, 0]);
  });

  test("does not excuse a second", () => {
    expect(against(midBatch().kill().claim([0, 1]).publish([0, 0, 1]).mark().drain())).toEqual([`${NO_FAULT} [0]`]);
  });

  test("but another kill does", () => {
    const story = midBatch().kill().claim([0, 1]).publish([0]).kill().relay([0, 1]);
    expect(against(story.drain())).toEqual([]);
    expect(repeatsOf(story.history).map(({ fault }) => fault)).toEqual([0, 1, 0]);
  });

  test("does not excuse a marked event", () => {
    const story = twoEvents().relay([0]).claim([1]).publish([1]).kill().relay([0, 1]);
    expect(against(story.drain())).toEqual([`${TABLE} [0]`]);
  });

  test("does not excuse the whole table, even where the marks cannot be seen", () => {
    const story = twoEvents().publish([0, 1]).settle().stage(3).publish([2]).kill().publish([0, 1, 2]);
    expect(against(story.drain())).toEqual([`${TABLE} [0,1]`]);
  });

  test("excuses an event whose mark was never committed", () => {
    expect(against(midBatch().query("UPDATE", { wrote: true }).kill().relay([0, 1]).drain())).toEqual([]);
  });

  test("excuses an event that one of two sinks still lacked", () => {
    const story = new Story("kafka", "rabbitmq").stage(1).claim([0]);
    story.publish([0], { sinks: ["kafka"] }).mark();
    expect(against(story.kill().relay([0]).drain())).toEqual([]);
  });

  test("excuses nothing that was first published after it, or repeated before it", () => {
    expect(against(twoEvents().kill().publish([0, 0, 1]).drain())).toEqual([`${NO_FAULT} [0]`]);
    expect(against(twoEvents().publish([0, 0, 1]).kill().drain())).toEqual([`${NO_FAULT} [0]`]);
  });
});

describe("a fault on another relay excuses nothing", () => {
  test.each([{ do: "kill", actor: "c" }, { do: "freeze", actor: "c" }, cut("c")] as const)("$do", (action) => {
    expect(against(midBatch().fault(action).publish([0]).drain())).toEqual([`${NO_FAULT} [0]`]);
    expect(against(midBatch().fault(action).relay([0], "b").drain())).toEqual([`${INSTANCES} [0]`]);
  });
});

describe("a fault stays in force until the relay has published and marked", () => {
  const cutWhileIdle = () => new Story().fault(cut()).stage(1, 2);

  test("so a cut idle link may show later", () => {
    const story = cutWhileIdle().publish([0, 1]).incident("disconnected").relay([0, 1]);
    expect(against(story.drain())).toEqual([]);
  });

  test("and no longer", () => {
    const story = cutWhileIdle().relay([0]).claim([1]).publish([1]).incident("disconnected").relay([1]);
    expect(against(story.drain())).toEqual([`${NO_FAULT} [1]`]);
  });

  test("it excuses one repeat for each failed attempt", () => {
    const story = cutWhileIdle();
    for (let attempt = 0; attempt < 3; attempt++) story.publish([0]).query("UPDATE", { outcome: "error" });
    expect(against(story.publish([0, 1]).drain())).toEqual([]);
  });

  test("and one more for a timeout that left no trace", () => {
    expect(against(cutWhileIdle().publish([0, 0, 1, 1, 1]).drain())).toEqual([`${NO_FAULT} [1]`]);
  });

  test("the same goes while it lasts", () => {
    const slow = { do: "network", actor: "a", service: "rabbitmq", effect: "latency" } as const;
    const [acked, unanswered] = [twoEvents(), twoEvents()];
    acked.fault(slow, () => acked.publish([0, 0, 1, 1, 1]));
    expect(against(acked.drain())).toEqual([`${NO_FAULT} [1]`]);
    unanswered.fault(slow, () => unanswered.publish([0, 0, 1, 1, 1], { answered: undefined, delivered: undefined }));
    expect(against(unanswered.drain())).toEqual([]);
  });
});

describe("while the database is away, a mark fails with no trace", () => {
  const outage = (service) => ({ do: "network", actor: "a", service, effect: "outage" }) as const;

  test.each([outage("postgres"), { do: "crash", service: "postgres" } as const])(
    "so a $do fault excuses each repeat of what was not marked",
    (action) => {
      const story = midBatch();
      story.fault(action, () => story.publish([1, 1, 1, 1]));
      expect(against(story.publish([1]).mark().drain())).toEqual([]);
    },
  );

  test("but not the repeats once it is back, nor those of a marked event", () => {
    const [after, marked] = [midBatch(), midBatch().mark()];
    after.fault(outage("postgres"), () => after.publish([1, 1]));
    expect(against(after.publish([1, 1, 1]).mark().drain())).toEqual([`${NO_FAULT} [1]`]);
    marked.tick(300);
    marked.fault(outage("postgres"), () => marked.publish([1]));
    expect(against(marked.drain())).toEqual([expect.stringMatching(/^bounded-duplicates\/.* \[1\]$/)]);
  });
});

describe("a relay that records only a position", () => {
  const streamed = () => twoEvents().incident("streaming").publish([0]).settle();

  test("may repeat what it had confirmed only after Postgres has crashed", () => {
    const crash = { do: "crash", service: "postgres" } as const;
    const story = () => new Story().stage(1).incident("streaming").publish([0]).settle();
    expect(against(story().kill().publish([0]).drain())).toEqual([`${TABLE} [0]`]);
    expect(against(story().fault(crash).publish([0]).drain())).toEqual([]);
  });

  test("must confirm in the end", () => {
    const killedAfter = (ms: number) => {
      const story = new Story().stage(1).incident("streaming").publish([0]);
      story.tick(ms);
      story.history.rests.push({ at: story.tick(), long: false });
      return against(story.kill().publish([0]).drain());
    };
    expect([killedAfter(100_000), killedAfter(151_000)]).toEqual([[], [`${TABLE} [0]`]]);
  });

  test("may repeat everything since its last checkpoint", () => {
    expect(against(streamed().publish([1]).stage(3, 4).publish([2, 3]).kill().publish([2, 3]).drain())).toEqual([]);
  });
});

describe("a hold at the gate", () => {
  const held = (story: Story, ms: number) => story.step({ offered: story.tick(), sent: story.tick(ms) });

  /** Relay b takes over a lease on the events. */
  const takenOver = (story: Story, events = [0, 1]) =>
    story.write("UPDATE outbox SET owner = ?", events, { owner: "b" }, { actor: "b" }).relay(events, "b");

  test("is a fault when it is long, and a lease ran out meanwhile", () => {
    expect(against(takenOver(held(midBatch(), 300)).drain())).toEqual([]);
    expect(against(takenOver(held(midBatch(), 100)).drain())).toEqual([`${INSTANCES} [0,1]`]);
  });

  test("also before the claim, if it was as long as a whole lease that then went to the other relay", () => {
    const bothClaim = ({ leaseMs = 1000, heldMs = 1100, agoMs = 1, takenOver = true, second = "b" }) => {
      const story = held(twoEvents(), heldMs);
      story.history.leaseMs = leaseMs;
      if (takenOver) story.write("UPDATE partitions SET owner = ?", [], { owner: "b" }, { actor: "b" });
      story.tick(agoMs);
      return against(story.claim([0, 1]).publish([0, 1]).relay([0, 1], second).drain());
    };
    expect(bothClaim({})).toEqual([]);
    for (const unlike of [{ heldMs: 900 }, { agoMs: 1500 }, { takenOver: false }, { leaseMs: 0 }])
      expect(bothClaim(unlike)).toEqual([`${INSTANCES} [0,1]`]);
    expect(bothClaim({ second: "a" })).toEqual([`${NO_FAULT} [0,1]`]);
  });

  test("or a session was ended, or the client gave up on a reply", () => {
    expect(against(held(midBatch(), 300).incident("disconnected").relay([0, 1], "b").drain())).toEqual([]);
    const story = new Story().stage(1).claim([0]).publish([0]);
    const first = story.history.steps.at(-1);
    story.tick(300);
    story.publish([0]);
    first.delivered = story.tick();
    expect(against(story.mark().drain())).toEqual([]);
  });

  test("also when the held reply never came, since the client had closed the connection", () => {
    const waited = (ms: number) => {
      const story = midBatch();
      Object.assign(story.history.steps.at(-1), { delivered: undefined, dropped: story.tick(ms) });
      return against(story.incident("disconnected").relay([0, 1]).drain());
    };
    expect([waited(2000), waited(10)]).toEqual([[], [`${NO_FAULT} [0,1]`]]);
  });

  test("excuses nothing when nothing ran out", () => {
    expect(against(held(midBatch(), 300).relay([0, 1], "b").drain())).toEqual([`${INSTANCES} [0,1]`]);
    expect(against(held(midBatch(), 300).publish([1]).mark().drain())).toEqual([`${NO_FAULT} [1]`]);
  });

  test("cannot clear a run that was made to look for the repeat", () => {
    const again = (story: Story) => {
      story.drain();
      return against(judge(story.history, ["bounded-duplicates"]));
    };
    expect(again(takenOver(held(midBatch(), 300)))).toEqual([expect.stringMatching(/had delayed the relay/)]);
    expect(again(held(midBatch(), 300).kill().relay([0, 1], "b"))).toEqual([]);
    expect(again(held(midBatch(), 300).mark())).toEqual([]);
  });

  test("also when the held step is the repeat itself", () => {
    const story = new Story().stage(1).claim([0]);
    const offered = story.tick();
    story.tick(300);
    expect(against(takenOver(story, [0]).publish([0], { offered }).drain())).toEqual([]);
  });

  test("excuses no repeat by a process that was started after the mark", () => {
    const story = held(twoEvents().claim([0, 1]), 300)
      .publish([0, 1])
      .mark()
      .claim([]);
    story.kill().incident("started");
    expect(against(story.relay([0, 1]).drain())).toEqual([`${TABLE} [0,1]`]);
  });

  test("excuses nothing that was marked before it", () => {
    expect(
      against(
        held(twoEvents().relay([0, 1]), 300)
          .kill()
          .relay([0, 1])
          .drain(),
      ),
    ).toEqual([`${TABLE} [0,1]`]);
  });
});

test("after a switch-over, only an instance that reads from the old primary may repeat another", () => {
  const readingFrom = (node: number) => {
    const story = new Story().stage(1).fault({ do: "failover", service: "postgres", how: "switch-over" });
    story.history.nodes = (["follows", "leads"] as const).map((state, index) => ({
      service: "postgres",
      node: index + 1,
      state,
      at: story.tick(),
    }));
    story
      .relay([0])
      .stage(2)
      .query("SELECT", { claimed: [1], node, actor: "b" });
    return against(story.relay([1]).claim([]).publish([1], { actor: "b" }).drain());
  };
  expect([readingFrom(1), readingFrom(2)]).toEqual([[], [`${INSTANCES} [1]`]]);
});

describe("a poison event", () => {
  test("excuses repeats of the batch that it failed", () => {
    const story = new Story().stage(1).poison(2).publish([0]).refused(1).publish([0]).refused(1);
    expect(against(story.drain())).toEqual([]);
  });

  test("but not of a marked event", () => {
    const story = new Story().stage(1).relay([0]).poison(2).refused(1).publish([0]);
    expect(against(story.drain())).toEqual([`${NO_FAULT} [0]`]);
  });
});

describe("relays that never stop publishing", () => {
  test("are at fault even if each repeat has an excuse", () => {
    const judgement = midBatch().kill().relay([0, 1]).drain("restless");
    expect(against(judgement)).toEqual(["bounded-duplicates/resends-for-ever [0,1]"]);
  });

  test("do not pass just because the sink holds no repeat", () => {
    const judgement = midBatch().publish([0, 0], { stored: false }).drain("restless");
    expect(against(judgement)).toEqual(["the relays never stopped publishing"]);
  });
});

describe("ageing the rows", () => {
  const aged = (story: Story) => Object.assign(story, { history: { ...story.history, aged: [story.tick()] } });

  test("ends a claim, and so excuses a repeat", () => {
    expect(against(aged(midBatch()).relay([0, 1], "b").drain())).toEqual([]);
  });

  test("but not before the claim, nor after the mark", () => {
    const early = aged(twoEvents()).claim([0, 1]).publish([0, 1]);
    expect(against(early.relay([0, 1], "b").drain())).toEqual([`${INSTANCES} [0,1]`]);
    // Its next poll shows that the relay has read the reply to its mark.
    const late = aged(twoEvents().relay([0, 1]).claim([]));
    expect(against(late.relay([0, 1]).drain())).toEqual([`${NO_FAULT} [0,1]`]);
  });
});

test.each([
  [1, []],
  [2, ["bounded-duplicates/repeats-with-no-fault [0]"]],
])("a publish after its claim's connection has gone is one failed attempt: %i more sends", (more, expected) => {
  const story = new Story().stage(1).claim([0]);
  story.fault({ do: "terminate-backend", actor: "a" }).incident("disconnected", "a", "postgres");
  story.claim([0], "b").publish([0], { actor: "b" }).publish([0]);
  for (let send = 0; send < more; send++) story.publish([0]);
  expect(against(story.mark().drain())).toEqual(expected);
});
