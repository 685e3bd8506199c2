import { describe, expect, test } from "vitest";
import { confirmed, needsSecondRun, opinionOf, secondRun } from "../../../harness/campaign/confirm.js";
import { Story } from "../checkers/story.js";
import { DISORDER, LATE, LOSS, MISSED, REPEAT, runWith, STALL, TIMING, violation } from "./runs.js";

const sighting = (one, fields = {}, hurried = false) => ({ run: runWith([one], fields), violation: one, hurried });
const promised = { config: { promises: { recoveryMs: 10_000 } } };
const long = { drain: { deadlineMs: 125_000 } };

test.each([
  [true, "a stall", sighting(STALL)],
  [false, "what rests on no deadline", sighting(DISORDER)],
  [false, "a stall that was waited out for long", sighting(STALL, long)],
  [true, "the same on a starved machine", sighting(STALL, { ...long, starvedMs: 70_000 })],
  [true, "the same with short deadlines", sighting(STALL, long, true)],
  [true, "a repeat in a long run", sighting(REPEAT, long)],
])("a second run is needed (%s) for %s", (needed, _, seen) => {
  expect(needsSecondRun(seen)).toBe(needed);
});

test("a second run keeps the deadline, watches for longer and trusts no row", async () => {
  const made = [];
  const second = await secondRun(async (spec) => made.push(spec) && runWith(), runWith([STALL]));
  expect(made).toMatchObject([
    { plan: { timing: { ...TIMING, graceMs: 10_000, trustRows: false } }, sought: ["progress"] },
  ]);
  expect(second.spec.plan.timing).toEqual(TIMING);
});

test("a missed deadline is not confirmed by a rerun in which the harness mostly stood still", () => {
  const opinionAfter = (one, harnessMs, cutShort = false) => {
    const second = runWith([one], { drain: { outcome: "expired", ended: 30_000_000, cutShort } });
    second.history.load.harnessMs = harnessMs;
    return opinionOf(sighting(one), second).is;
  };
  expect([opinionAfter(STALL, 16_000), opinionAfter(LOSS, 16_000)]).toEqual(["unexplained", "unexplained"]);
  for (const is of [opinionAfter(STALL, 14_000), opinionAfter(LOSS, 16_000, true), opinionAfter(REPEAT, 16_000)])
    expect(is).toBe("confirmed");
});

describe("a sighting is", () => {
  const clean = runWith();
  const slow = { drain: { late: { events: [0], afterMs: 15_000 } } };

  test.each([
    ["that comes back", sighting(STALL), runWith([STALL])],
    ["that breaks a promised time twice", sighting(LATE, promised), runWith([LATE], promised)],
    ["that comes back beside a doubt", sighting(LOSS), runWith([LOSS], { doubts: [MISSED] })],
  ])("confirmed: one %s", (_, seen, second) => {
    expect(opinionOf(seen, second)).toEqual({ is: "confirmed", run: second, violation: seen.violation });
  });

  test.each([
    ["only after 15 s", sighting(STALL), runWith([LATE], slow), []],
    ["to be progress/slower-than-promised", sighting(STALL, promised), runWith([LATE], promised), [LATE]],
    ["to be progress/never-recovers", sighting(LOSS), runWith([STALL]), [STALL]],
    ["shortened deadlines", sighting(STALL, {}, true), clean, []],
    ["for CPU", sighting(STALL, { starvedMs: 2500 }), clean, []],
    ["for CPU", sighting(REPEAT, { starvedMs: 250 }), clean, []],
    ["sets no promises.recoveryMs", sighting(LATE), clean, []],
  ])("explained: %s", (why, seen, second, violations) => {
    expect(opinionOf(seen, second)).toMatchObject({
      is: "explained",
      why: expect.stringContaining(why),
      run: { violations },
    });
  });

  test.each([
    ["a stall with too little load", sighting(STALL, { starvedMs: 2400 }), clean],
    ["a stall with no load and no deadline", sighting(STALL, { drain: { deadlineMs: 0 } }), clean],
    ["a repeat with too little load", sighting(REPEAT, { starvedMs: 240 }), clean],
    ["a repeat in a hurried run", sighting(REPEAT, {}, true), clean],
    ["a loss under any load", sighting(LOSS, { starvedMs: 60_000 }), clean],
    ["a skipped effect under any load", sighting(violation("effects-once/skipped"), { starvedMs: 60_000 }), clean],
    ["a broken promise", sighting(LATE, promised), runWith([], promised)],
    ["one whose second run is in doubt", sighting(STALL, { starvedMs: 60_000 }), runWith([], { doubts: [MISSED] })],
  ])("unexplained: %s", (_, seen, second) => {
    expect(opinionOf(seen, second).is).toBe("unexplained");
  });
});

describe("a loss that was read from the rows, and does not come back", () => {
  const marked = () => new Story().stage(1).claim([0]).mark();
  const cutShort = (story: Story, fields = {}) => sighting(LOSS, { story, drain: { cutShort: true }, ...fields });
  const sentAfter = (ms: number) => {
    const story = marked();
    story.tick(ms);
    return runWith([], { story: story.publish([0]) });
  };

  test("is explained by a relay that sends what it has marked", () => {
    expect(opinionOf(cutShort(marked()), sentAfter(1)).is).toBe("explained");
    expect(opinionOf(cutShort(marked()), runWith()).is).toBe("unexplained");
  });

  test("but after a kill only if the wait was too short for that, since any relay that marks early sends at once", () => {
    expect(opinionOf(cutShort(marked().kill()), sentAfter(1)).is).toBe("unexplained");
    expect(opinionOf(cutShort(marked().kill()), sentAfter(2000)).is).toBe("explained");
    expect(opinionOf(cutShort(marked().kill(), { starvedMs: 500 }), sentAfter(1)).is).toBe("explained");
  });

  test("explains no repeat in the same run", () => {
    expect(opinionOf({ ...cutShort(marked()), violation: REPEAT }, sentAfter(1)).is).toBe("unexplained");
  });
});

test.each([
  ["keeps what comes back", runWith([STALL]), [STALL], [STALL], []],
  ["doubts what does not", runWith([STALL]), [], [], ["unconfirmed"]],
  ["gives way to a clean run if it was starved", runWith([STALL], { starvedMs: 5000 }), [], [], []],
  ["gives way to what it turned out to be", runWith([LOSS]), [STALL], [STALL], []],
  ["keeps what needs no confirming", runWith([STALL, DISORDER], { starvedMs: 5000 }), [], [DISORDER], []],
  ["doubts a loss beside an explained repeat", runWith([LOSS, REPEAT], { starvedMs: 5000 }), [], [], ["unconfirmed"]],
])("a run by itself %s", async (_, first, again, violations, doubts) => {
  const run = await confirmed(async () => runWith(again), first);
  expect([run.violations, run.doubts.map(({ kind }) => kind)]).toEqual([violations, doubts]);
});

test("a run by itself doubts a missed deadline that only a stalled rerun repeats", async () => {
  const second = runWith([STALL], { drain: { outcome: "expired", ended: 30_000_000 } });
  second.history.load.harnessMs = 16_000;
  const { violations, doubts } = await confirmed(async () => second, runWith([STALL]));
  expect(violations).toEqual([]);
  expect(doubts).toMatchObject([{ kind: "unconfirmed", text: expect.stringContaining("too busy") }]);
});
