import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { loadConfig } from "../config/file.js";
import { type Attempt, attempt, confirmed, withTiming } from "../engine/attempt.js";
import type { Job } from "../engine/execute.js";
import { resultOf, type Terms } from "../engine/result.js";
import type { Stack } from "../engine/stack.js";
import type { Subject } from "../model/config.js";
import { UsageError } from "../model/errors.js";
import { parseReplay, type Replay, type SavedPath } from "../model/replay.js";
import type { RunResult } from "../model/results.js";
import { fullName } from "../model/scenario.js";
import { readTextFile } from "../system/text-file.js";
import { bundled, fromFile, subjectFor } from "./catalogue.js";
import type { Listener, Logbook } from "./logbook.js";

/** Free mode leaves the order of steps to chance, so one clean run of it shows little. */
const FREE_MODE_TIMES = 5;

export interface Saved {
  replay: Replay;
  job: Job;
  terms: Terms;
  /** The scenario file or config that it was traced to. */
  file: string | undefined;
}

export async function readReplay(path: string): Promise<Replay> {
  return parseReplay(await readTextFile(path), path);
}

function savedJob({ plan, schedule, found }: Replay, subject: Subject): Job {
  return { subject, plan, schedule, sought: found.map(({ guarantee }) => guarantee) };
}

/** The saved run as a job for the relay as it is now, with the deadlines that its config now asks for. */
export function jobOf(replay: Replay, subject: Subject): Job {
  const { recoveryMs = replay.plan.timing.recoveryMs, silenceMs } = subject.config.promises;
  return withTiming(savedJob(replay, subject), { recoveryMs, silenceMs });
}

/** Finds what a replay file tested. `config` overrides the path in the file. */
export async function loadReplay(path: string, config?: string): Promise<Saved> {
  const replay = await readReplay(path);
  const { source } = replay;
  // The file may have been moved with its project, or copied to another folder inside it.
  const locate = ({ fromCwd, fromReplay }: SavedPath): string => {
    const found = [resolve(dirname(path), fromReplay), resolve(fromCwd)].find((candidate) => existsSync(candidate));
    if (found === undefined)
      throw new UsageError(`${path} was saved for ${fromCwd}, which is not there. Name it with --config.`);
    return found;
  };
  if ("config" in source) {
    const subject = await loadConfig(config ?? locate(source.config));
    return { replay, job: jobOf(replay, subject), terms: {}, file: subject.file };
  }
  const file = source.file && locate(source.file);
  const entry = (await (file ? fromFile(file) : bundled())).find(
    ({ scenario }) => fullName(scenario) === source.scenario,
  );
  if (!entry) throw new UsageError(`${path} was saved for the scenario ${source.scenario}, which no longer exists.`);
  const subject = await (config === undefined ? subjectFor(entry) : loadConfig(config));
  return { replay, job: savedJob(replay, subject), terms: entry.scenario, file };
}

/** Runs a saved job several times, and gives the run that says most with how often the saved violation came back. */
export async function repeat(
  stack: Stack,
  job: Job,
  found: Replay["found"],
  times?: number,
): Promise<{ done: Attempt; tried: number; reproduced: number }> {
  const tried = times ?? (job.plan.mode === "free" && found.length > 0 ? FREE_MODE_TIMES : 1);
  const runs: Attempt[] = [];
  // One at a time, so that each has the saved event ids.
  while (runs.length < tried) runs.push(await attempt(stack, job));
  const reproducing = runs.filter(({ violations }) =>
    violations.some((now) => found.some(({ guarantee }) => guarantee === now.guarantee)),
  );
  const [first] = [
    ...reproducing,
    ...runs.filter(({ violations }) => violations.length > 0),
    ...runs.filter(({ doubts }) => doubts.length > 0),
    ...runs,
  ];
  const done = await confirmed(stack, first as Attempt);
  return {
    done: reproducing.length > 1 && done.violations.length === 0 ? (first as Attempt) : done,
    tried,
    reproduced: reproducing.length,
  };
}

export async function runReplay(
  stack: Stack,
  saved: Saved,
  times: number | undefined,
  logbook: Logbook,
  listener: Listener,
): Promise<RunResult> {
  const { replay, job, terms, file } = saved;
  const { done, tried, reproduced } = await repeat(stack, job, replay.found, times);
  if (done.departure) listener.note(`The run left the saved schedule: ${done.departure}.`);
  if (replay.found.length > 0) listener.note(`The saved violation came back in ${reproduced} of ${tried}.`);
  const result = resultOf(`replay of ${replay.scenario.replace(/^replay of /, "")}`, done, terms);
  if (replay.found.length > 0)
    result.measurements.push({ name: `came back, of ${tried}`, value: reproduced, unit: "runs" });
  const path = file === undefined ? undefined : logbook.savedPath(file);
  const source =
    "scenario" in replay.source
      ? { scenario: replay.source.scenario, file: path }
      : { config: path ?? replay.source.config };
  const run = logbook.add(0, result, done, source);
  listener.finished(run);
  return run;
}
