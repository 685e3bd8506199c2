import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { CheckLog } from "../../../harness/campaign/check-log.js";
import { oneForEachBug } from "../../../harness/campaign/findings.js";
import { Investigator } from "../../../harness/campaign/investigate.js";
import { checkVerdict } from "../../../harness/campaign/verdict.js";
import { ResultStore } from "../../../harness/explore/result-store.js";
import { findingId } from "../../../harness/model/results.js";
import { Story } from "../checkers/story.js";
import { configWith, DISORDER, LATE, LOSS, MISSED, REPEAT, runWith, STALL, TIMING } from "./runs.js";

/**
 * Investigates runs that each have their index for a seed. `again` gives what a further run shows: from its plan, and
 * from how many second runs that seed has had. Findings whose ids are in `accepted` count as known.
 */
async function investigated(firsts, again, { accepted = [], config = {}, exhaustive = false } = {}) {
  const store = new ResultStore("check", 1, "out");
  const log = new CheckLog(store, { scenario: "any" }, { note: () => {} });
  const context = { subject: { config: configWith(config) }, profile: { timing: TIMING, startMs: 1 } };
  const seconds = [];
  const make = async ({ plan }) => {
    const earlier = seconds.filter((seed) => seed === plan.seed).length;
    if (plan.timing.graceMs) seconds.push(plan.seed);
    const shown = again(plan, earlier);
    return Array.isArray(shown) ? runWith(shown) : shown;
  };
  log.record({ name: "clean", part: "probe", exposes: [] }, runWith());
  for (const [seed, { shows, hurried, part = "search", moments = [], ...fields }] of firsts.entries())
    log.record(
      { name: `run ${seed}`, part, exposes: [] },
      { ...runWith(shows, { seed, ...fields }), moments },
      { hurried },
    );
  const isAccepted = ({ violation }) => accepted.includes(violation.evidence);
  const investigator = new Investigator(context, make, log, isAccepted, exhaustive);
  await investigator.investigate();
  const findings = oneForEachBug([...investigator.findings.values()], context.subject.config).map((one) =>
    accepted.includes(one.id) ? { ...one, status: "known" } : one,
  );
  return { ...checkVerdict({ findings, runs: store.runs }, []), findings, seconds, explained: investigator.explained };
}

describe("a finding", () => {
  test("is confirmed by one second run, and counts every sighting", async () => {
    expect(await investigated([{ shows: [STALL] }, { shows: [STALL] }], () => [STALL])).toMatchObject({
      verdict: "fail",
      seconds: [0],
      findings: [{ id: findingId(STALL), seen: 2, replays: { tried: 5, reproduced: 5 } }],
    });
  });

  test("that rests on no deadline stands even if it never shows again", async () => {
    const findings = [{ id: findingId(DISORDER), replays: { reproduced: 0 } }];
    expect(await investigated([{ shows: [DISORDER] }], () => [])).toMatchObject({
      verdict: "fail",
      seconds: [],
      findings,
    });
  });

  test.each([true, false])("is not hidden by runs that were only slow (hurried: %s)", async (hurried) => {
    const firsts = [...Array(9).fill({ shows: [STALL], hurried }), { shows: [STALL] }];
    const { findings } = await investigated(firsts, ({ seed }) => (seed === 9 ? [STALL] : [LATE]));
    expect(findings).toMatchObject([{ id: findingId(STALL) }]);
  });

  test("of a relay that is slow to recover is replayed with time for the recoveries before it", async () => {
    const plan = { actions: [{ do: "catch-up", marked: false }, { do: "drain" }] };
    const again = ({ timing, actions }) => (actions.length === 2 && timing.recoveryMs > 2000 ? [STALL] : []);
    const { findings } = await investigated([{ shows: [STALL], plan, moments: [0, 2_000_000] }], again);
    expect(findings).toMatchObject([{ replays: { tried: 5, reproduced: 5 } }]);
  });

  test("is shown by a run that comes back, if the first does not", async () => {
    const firsts = [{ shows: [DISORDER] }, { shows: [DISORDER] }, { shows: [DISORDER] }];
    const { findings } = await investigated(firsts, ({ seed }) => (seed === 2 ? [DISORDER] : []));
    expect(findings).toMatchObject([{ seen: 3, replays: { tried: 5, reproduced: 5 } }]);
  });

  test("may take three tries, as a race does", async () => {
    const outcome = await investigated([{ shows: [LOSS] }], (_, earlier) => (earlier === 2 ? [LOSS] : []));
    expect(outcome).toMatchObject({ verdict: "fail", seconds: [0, 0, 0] });
  });

  test("is what the second run showed it to be", async () => {
    expect((await investigated([{ shows: [STALL] }], () => [LOSS])).findings).toMatchObject([{ id: findingId(LOSS) }]);
  });

  test("stands if every run violates one guarantee, though their causes differ", async () => {
    const endless = { ...REPEAT, cause: "resends-for-ever" };
    const outcome = await investigated([{ shows: [REPEAT] }], (_, earlier) => [earlier === 0 ? endless : REPEAT]);
    expect(outcome).toMatchObject({ verdict: "fail", seconds: [0, 0], findings: [{ id: findingId(endless) }] });
  });

  test("shows the bug that is not accepted, of two with one id", async () => {
    const bugs = ["old", "new"].map((evidence) => ({ ...LOSS, evidence, message: evidence }));
    const firsts = bugs.map((bug) => ({ shows: [bug] }));
    const { findings } = await investigated(firsts, ({ seed }) => [bugs[seed]], { accepted: ["old"] });
    expect(findings).toMatchObject([{ message: "new", evidence: ["new", "old"] }]);
  });

  describe("that only runs with two faults show", () => {
    const bug = (evidence) => ({ ...LOSS, evidence, message: evidence });
    const firsts = () =>
      ["first", "second"].map((name) => ({ shows: [bug(name)], story: new Story().stage(1).kill().kill().relay([0]) }));

    test("is pursued even after another has turned out to be an accepted bug", async () => {
      const again = ({ seed }) => [bug(["old", "second"][seed])];
      const { findings } = await investigated(firsts(), again, { accepted: ["old"] });
      expect(findings).toMatchObject([{ message: "second", evidence: ["old", "second"] }]);
    });

    test("has all its evidence collected for a baseline file", async () => {
      const again = ({ seed }) => [bug(["first", "second"][seed])];
      const { findings } = await investigated(firsts(), again, { exhaustive: true });
      expect(findings).toMatchObject([{ evidence: ["first", "second"] }]);
    });
  });

  test.each([
    ["search", "pass"],
    ["saved", "fail"],
  ])("of a waived kind in a %s run is a %s", async (part, verdict) => {
    const config = { waive: { "never-recovers": "We restart it." } };
    expect((await investigated([{ shows: [STALL], part }], () => [STALL], { config })).verdict).toBe(verdict);
  });

  test("is one, whatever guarantees it breaks, if they all need the same part of a world", async () => {
    const firsts = [STALL, REPEAT].map((bug) => ({ shows: [bug], plan: { world: { firstId: "2147483646" } } }));
    const { findings } = await investigated(firsts, ({ world, seed }) => (world.firstId ? firsts[seed].shows : []));
    expect(findings).toMatchObject([
      { id: "bounded-duplicates/breaks-on-large-ids", evidence: ["also progress/breaks-on-large-ids"] },
    ]);
  });

  test("is put down to its world only if it needs that, and always shows there", async () => {
    const firsts = [{ shows: [LOSS], plan: { world: { databaseZone: "Asia/Kolkata" } } }];
    const idWhere = async (shows) => (await investigated(firsts, (plan) => (shows(plan) ? [LOSS] : []))).findings[0].id;
    expect(await idWhere(({ world }) => world.databaseZone)).toBe("no-loss/depends-on-time-zone");
    expect(await idWhere(() => true)).toBe("no-loss/marks-early");
    let plain = 0;
    expect(await idWhere(({ world }) => world.databaseZone || ++plain === 3)).toBe("no-loss/marks-early");
    let runs = 0;
    expect(await idWhere(({ timing }) => ++runs % 2 === 0 || timing.graceMs)).toBe("no-loss/marks-early");
  });
});

describe("a sighting that does not come back", () => {
  test("is given up only after each run has been repeated, and one that stood alone three times", async () => {
    const firsts = [true, false, true].map((hurried) => ({ shows: [STALL], hurried }));
    const { verdict, seconds } = await investigated(firsts, () => []);
    expect([verdict, seconds.toSorted()]).toEqual(["inconclusive", [0, 1, 1, 1, 2]]);
  });

  test.each([
    ["only after", {}, [LATE]],
    ["for CPU", { starvedMs: 5000 }, []],
    ["shortened deadlines", { hurried: true }, []],
  ])("passes with a recorded cause: %s", async (why, fields, again) => {
    const { verdict, explained } = await investigated([{ shows: [STALL], ...fields }], () => again);
    expect([verdict, explained.get(findingId(STALL))]).toEqual(["pass", expect.stringContaining(why)]);
  });

  test.each([
    ["its repeats were inconclusive", [{ shows: [STALL], starvedMs: 5000 }], () => runWith([], { doubts: [MISSED] })],
    ["only another run was slow", [{ shows: [STALL] }, { shows: [STALL] }], ({ seed }) => (seed ? [] : [LATE])],
    ["each repeat shows another cause", [{ shows: [STALL] }], (_, earlier) => [earlier ? STALL : LOSS]],
    [
      "a later repeat shows something else",
      [{ shows: [REPEAT], starvedMs: 500 }],
      (_, earlier) => (earlier === 1 ? [LOSS] : []),
    ],
  ])("is no pass if %s", async (_, firsts, again) => {
    expect((await investigated(firsts, again)).verdict).toBe("inconclusive");
  });

  test("is no pass beside an accepted finding in the same run", async () => {
    const outcome = await investigated([{ shows: [LOSS, DISORDER] }], () => [DISORDER], {
      accepted: [findingId(DISORDER)],
    });
    expect(outcome.verdict).toBe("inconclusive");
  });
});

test("a loss that only a second run showed is not dropped with an accepted finding", async () => {
  const again = ({ timing }) => (timing.graceMs ? [REPEAT, LOSS] : [REPEAT]);
  const { verdict, findings } = await investigated([{ shows: [REPEAT] }], again, { accepted: [findingId(REPEAT)] });
  expect([verdict, findings.map(({ id }) => id)]).toEqual(["fail", [LOSS, REPEAT].map(findingId)]);
});

test("a check in which any run with full deadlines lost an event never passes, whatever else is accepted", async () => {
  const others = fc.subarray([REPEAT, DISORDER]);
  const accepted = [REPEAT, DISORDER].map(findingId);
  const property = fc.asyncProperty(
    others,
    fc.boolean(),
    fc.array(fc.subarray([LOSS, REPEAT, DISORDER]), { minLength: 1, maxLength: 6 }),
    fc.constantFrom(0, 5000),
    async (beside, inFirst, later, starvedMs) => {
      let lost = inFirst;
      const again = ({ timing }, earlier) => {
        const shows = later[earlier % later.length];
        if (timing.graceMs && shows.includes(LOSS)) lost = true;
        return shows;
      };
      const { verdict } = await investigated([{ shows: inFirst ? [LOSS, ...beside] : beside, starvedMs }], again, {
        accepted,
      });
      if (lost) expect(verdict).not.toBe("pass");
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test("every run that did not pass keeps its history for the report, however many share its cause", () => {
  const store = new ResultStore("check", 1, "out");
  const log = new CheckLog(store, { scenario: "any" }, { note: () => {} });
  for (let seed = 0; seed < 60; seed++) {
    const run = seed % 2 ? runWith([LOSS], { seed }) : runWith([], { seed, doubts: [MISSED] });
    log.record({ name: `run ${seed}`, part: "sweep", exposes: [] }, run);
  }
  expect(store.runs.filter(({ history }) => history)).toHaveLength(60);
});
