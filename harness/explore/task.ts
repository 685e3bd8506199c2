// What the command line and the vitest entry both do: each of `run`, `check` and `replay` as a task, and its performance.
import { availableParallelism } from "node:os";
import { join, resolve, sep } from "node:path";
import { type CheckOptions, prepareCheck } from "../campaign/check.js";
import { WORKERS } from "../campaign/schedule.js";
import { loadConfig } from "../config/file.js";
import { Stack } from "../engine/stack.js";
import type { Config } from "../model/config.js";
import { messageOf, UsageError } from "../model/errors.js";
import type { Results } from "../model/results.js";
import { fullName } from "../model/scenario.js";
import { seconds } from "../model/wording.js";
import { chooseProvider } from "../providers/choose.js";
import type { Provider } from "../providers/provider.js";
import { type Entry, subjectFor } from "./catalogue.js";
import { prepareOutput } from "./output.js";
import { loadReplay, runReplay } from "./replay.js";
import { type Listener, ResultStore } from "./result-store.js";
import { planOf, runScenarios } from "./scenarios.js";

/** Work that has been read and found sound, before any service starts. */
export interface Task {
  configs: Config[];
  workers: number;
  store: ResultStore;
  work(stack: Stack, listener: Listener): Promise<unknown>;
}

export interface TaskOptions {
  out: string;
  seed: number;
  workers?: number | undefined;
}

export async function scenariosTask(entries: Entry[], { out, seed, workers }: TaskOptions): Promise<Task> {
  const prepared = await Promise.all(entries.map(async (entry) => ({ ...entry, subject: await subjectFor(entry) })));
  for (const { scenario, subject } of prepared)
    if ("actions" in scenario) planOf(fullName(scenario), scenario, subject, seed);
  const store = new ResultStore("run", seed, out);
  return {
    configs: prepared.map(({ subject }) => subject.config),
    workers: workers ?? Math.min(availableParallelism() + 1, 8),
    store,
    work: (stack, listener) => runScenarios(stack, prepared, store, listener),
  };
}

export async function checkTask(file: string, options: TaskOptions & CheckOptions): Promise<Task> {
  const replaced = resolve(options.out, "replays");
  if (options.replays !== undefined && `${replaced}${sep}`.startsWith(join(resolve(options.replays), sep))) {
    throw new UsageError(
      `A check replaces the files in ${join(options.out, "replays")}, which --replays would read. Copy the replays to keep into another folder.`,
    );
  }
  const subject = await loadConfig(file);
  const check = await prepareCheck(subject, options);
  const store = new ResultStore("check", options.seed, options.out);
  return {
    configs: [subject.config],
    workers: options.workers ?? WORKERS,
    store,
    work: (stack, listener) => check(stack, store, listener),
  };
}

export async function replayTask(
  file: string,
  options: { out: string; config?: string | undefined; times?: number | undefined },
): Promise<Task> {
  const saved = await loadReplay(file, options.config);
  const store = new ResultStore("replay", saved.spec.plan.seed, options.out);
  return {
    configs: [saved.spec.subject.config],
    workers: 1,
    store,
    work: (stack, listener) => runReplay(stack, saved, options.times, store, listener),
  };
}

/** Starts the services, does the work, and stops them again however it ends. `failure` is what ended it early. */
export async function perform(
  { configs, workers, store, work }: Task,
  { out, provider, signal }: { out: string; provider?: Provider["name"] | undefined; signal?: AbortSignal | undefined },
  listener: Listener,
): Promise<{ results: Results; failure: unknown }> {
  await prepareOutput(out);
  listener.note(`Seed ${store.seed}.`);
  const began = performance.now();
  const choices = configs.flatMap(({ services }) => Object.values(services));
  const stack = new Stack(
    await chooseProvider({ provider, choices, progress: (line) => listener.note(line) }),
    workers,
  );
  const stopped = new Promise<never>((_, reject) =>
    stack.signal.addEventListener("abort", () => reject(stack.signal.reason)),
  );
  signal?.addEventListener("abort", () => stack.abort(signal.reason), { signal: stack.signal });
  const whole = async (): Promise<void> => {
    signal?.throwIfAborted();
    listener.status("starting the services");
    await stack.start(configs);
    const versions = Object.entries(stack.versions).map(([name, version]) => `${name} ${version}`);
    listener.note(
      `Services up in ${seconds(performance.now() - began)} (${stack.provider.name}): ${versions.sort().join(", ")}.`,
    );
    await work(stack, listener);
  };
  const failure = await Promise.race([whole(), stopped]).then(
    () => undefined,
    (error) => error,
  );
  listener.status("stopping the services");
  await stack.close();
  listener.status("");
  if (failure instanceof UsageError && store.runs.length === 0) throw failure;
  return { results: store.results(stack, failure && messageOf(failure)), failure };
}
