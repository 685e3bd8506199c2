import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { Schedule } from "../../../harness/campaign/schedule.js";

const caseOf = (part, fields = {}) => ({ name: part, part, exposes: [], actions: [], ...fields });
const context = { profile: { startMs: 100, pollMs: 100, timing: { idleMs: 100, quietMs: 100 } }, longMs: 60_000 };
const log = { made: new Set(), unfit: new Map(), unsettled: new Map() };
const pace = { workers: 8, endMs: undefined, chain: false, searchOn: false };

// An unhandled rejection ends the process before it has written its reports.
test.each([
  ["a saved replay", { cases: [caseOf("saved")], recoveries: [] }],
  ["a recovery run", { cases: [], recoveries: [caseOf("probe")] }],
])("%s that is stopped before the first kill has ended leaves no unhandled rejection", async (_, plan) => {
  const unhandled = [];
  const note = (reason) => unhandled.push(reason);
  process.on("unhandledRejection", note);
  onTestFinished(() => void process.off("unhandledRejection", note));
  const stopped = new Error("the disk is full");
  const executor = {
    run: () => Promise.reject(stopped),
    // Node reports unhandled rejections before the next turn of its event loop.
    runChain: () => nextTurn(),
  };
  const cases = [caseOf("sweep", { cell: { fault: "kill" } }), ...plan.cases];
  const schedule = new Schedule(context, { ...plan, cases, afterRecoveries: () => [] }, executor, log, pace);
  await expect(schedule.run(new AbortController().signal)).rejects.toBe(stopped);
  expect(unhandled).toEqual([]);
});
