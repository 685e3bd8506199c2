// Runs many checks, a few at a time, and keeps each outcome so that a sweep can be taken up again.
import { Stack } from "../../harness/engine/stack.js";
import { writeOutput } from "../../harness/explore/output.js";
import type { Listener } from "../../harness/explore/result-store.js";
import type { Task } from "../../harness/explore/task.js";
import { UsageError } from "../../harness/model/errors.js";
import { chooseProvider } from "../../harness/providers/choose.js";
import { packagePath } from "../../harness/system/package.js";
import { contentDigest, forgetOutcome, type Outcome, savedOutcome, saveOutcome } from "./score-saved.js";

export interface Check {
  /** Its output folder. */
  out: string;
  task(): Promise<Task>;
  /** All that its outcome depends on, besides the build of the harness. */
  inputs(task: Task): unknown;
  /** Further runs on the same services, which give the outcome's `replayed` line. */
  replay?(stack: Stack, outcome: Outcome): Promise<string | undefined>;
  /** A config that was refused has an error for its outcome. */
  report(outcome: Outcome | UsageError, saved: boolean): void;
}

const buildDigest = (): string => contentDigest([packagePath("dist")]);

async function perform(stack: Stack, { out, replay }: Check, task: Task): Promise<Outcome> {
  await stack.start(task.configs);
  const began = performance.now();
  let firstFindingMs: number | undefined;
  const note = (line: string): void => {
    if (line.startsWith("Provisional")) firstFindingMs ??= performance.now() - began;
  };
  const listener: Listener = { note, status: () => {}, finished: () => {} };
  await task.work(stack, listener);
  // The store's clock also ran while the services started.
  const results = { ...task.store.results(stack), durationMs: Math.round(performance.now() - began) };
  await writeOutput(out, results, task.store.replays);
  const outcome = { results, firstFindingMs };
  return { ...outcome, replayed: await replay?.(stack, outcome) };
}

/** Each of the `jobs` has one set of services, started by the first of its checks that has to run. */
export async function runChecks(checks: Check[], jobs: number, resume: boolean): Promise<void> {
  const [queue, build] = [[...checks], buildDigest()];
  const work = async (): Promise<void> => {
    let stack: Stack | undefined;
    const run = async (check: Check): Promise<void> => {
      const task = await check.task();
      const stamp = JSON.stringify([build, check.inputs(task)]);
      const saved = resume ? await savedOutcome(check.out, stamp) : undefined;
      if (saved) return check.report(saved, true);
      await forgetOutcome(check.out);
      stack ??= new Stack(await chooseProvider({ progress: console.log }), task.workers);
      const outcome = await perform(stack, check, task);
      // A service that died is no result of the check, and a rebuild meanwhile changed the relay under it.
      stack.signal.throwIfAborted();
      if (buildDigest() === build) await saveOutcome(check.out, stamp, outcome);
      check.report(outcome, false);
    };
    try {
      for (let next = queue.shift(); next; next = queue.shift()) {
        const check = next;
        await run(check).catch((error) => {
          if (!(error instanceof UsageError)) throw error;
          check.report(error, false);
        });
      }
    } finally {
      await stack?.close();
    }
  };
  await Promise.all(Array.from({ length: jobs }, work));
}
