import { expect, test } from "vitest";
import { confirm, doubtOver } from "../../../harness/campaign/confirm.js";

const ID = "progress/never-recovers";
const stall = { guarantee: "progress", cause: "never-recovers", needsConfirming: true };

/** A run, told from the others by its seed, whose drain took `drainMs`. */
const done = (seed: number, violations = [stall], drainMs = 0) => ({
  job: { plan: { seed, actions: [], timing: { recoveryMs: 1000, perEventMs: 1 } } },
  history: { drain: { began: 0, ended: 1000 * drainMs } },
  missed: [],
  doubts: [],
  violations,
});

/** Confirms among `hurried.length` suspects. `again` gives the repeat of the one with that seed. */
async function outcome(hurried: boolean[], again) {
  const suspects = hurried.map((flag, seed) => ({ done: done(seed), hurried: flag, repeats: [] }));
  const plans = [];
  const attempt = async ({ plan }) => {
    plans.push(plan);
    return again(plan.seed);
  };
  return { result: await confirm({ attempt }, ID, suspects[0].done, suspects), plans };
}

test("a stall that comes back with twice the deadline is confirmed by one run", async () => {
  const { result, plans } = await outcome([false, false], done);
  expect(result).toMatchObject({ violations: [stall], job: { plan: { timing: { recoveryMs: 1000 } } } });
  expect(plans).toMatchObject([{ seed: 0, timing: { recoveryMs: 2000 } }]);
});

test.each([true, false])("smaller runs that were only slow (hurried: %s) do not hide a real stall", async (hurried) => {
  const { result } = await outcome([...Array(9).fill(hurried), false], (seed) =>
    seed === 9 ? done(seed) : done(seed, [], 1500),
  );
  expect(result).toMatchObject({ violations: [stall], job: { plan: { seed: 9 } } });
});

test("a violation is given up only after each run has been repeated, and one that stood alone several times", async () => {
  const { result, plans } = await outcome([true, false, true], (seed) => done(seed, []));
  expect([result, plans.map(({ seed }) => seed)]).toEqual(["gone", [0, 1, 1, 1, 0, 2]]);
});

test("a violation whose repeats were all inconclusive keeps the check from passing", async () => {
  const unsure = (seed: number) => ({ ...done(seed, []), doubts: ["it never reached the point"] });
  const { result } = await outcome([false, true], unsure);
  expect(doubtOver(ID, result)).toMatch(/every run that was to confirm it was inconclusive/);
  const oneClean = await outcome([false, true], (seed) => (seed ? done(seed, []) : unsure(seed)));
  expect(doubtOver(ID, oneClean.result)).toBeUndefined();
});

test("it counts as slowness only if that explains every run with full deadlines", async () => {
  expect((await outcome([false, true], (seed) => done(seed, [], seed ? 0 : 1500))).result).toBe("slow");
  expect((await outcome([false, false], (seed) => done(seed, [], seed ? 0 : 1500))).result).toBe("gone");
});
