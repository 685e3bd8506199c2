import { availableParallelism } from "node:os";
import { bundled, select, subjectFor } from "../explore/catalogue.js";
import { Logbook } from "../explore/logbook.js";
import { loadReplay, runReplay } from "../explore/replay.js";
import { planOf, runScenarios } from "../explore/scenarios.js";
import { fullName } from "../model/scenario.js";
import type { Stack } from "../services/stack.js";
import { EXIT, invoke, type SharedOptions } from "./invocation.js";
import { Terminal } from "./terminal.js";

export interface RunOptions extends SharedOptions {
  seed: number;
  list?: boolean;
  tag?: string[];
  workers?: number;
}

export async function run(names: string[], options: RunOptions): Promise<number> {
  const terminal = new Terminal();
  if (options.list) {
    for (const { scenario } of names.length > 0 ? (await select(names, [])).entries : await bundled()) {
      terminal.note(`${fullName(scenario)}${scenario.tag ? `  [--tag ${scenario.tag}]` : ""}\n    ${scenario.claim}`);
    }
    return EXIT.pass;
  }
  const { entries, leftOut } = await select(names, options.tag ?? []);
  const prepared = await Promise.all(entries.map(async (entry) => ({ ...entry, subject: await subjectFor(entry) })));
  // A mistake in a scenario is reported before any service starts.
  for (const { scenario, subject } of prepared)
    if ("actions" in scenario) planOf(fullName(scenario), scenario, subject, options.seed);
  const logbook = new Logbook("run", options.seed, options.out);
  logbook.extra.leftOut = leftOut;
  return invoke({
    options,
    configs: prepared.map(({ subject }) => subject.config),
    workers: options.workers ?? Math.min(availableParallelism() + 1, 8),
    logbook,
    terminal,
    work: (stack) => runScenarios(stack, prepared, logbook, terminal),
  });
}

export async function replay(
  file: string,
  options: SharedOptions & { config?: string; times?: number },
): Promise<number> {
  const saved = await loadReplay(file, options.config);
  const terminal = new Terminal();
  const logbook = new Logbook("replay", saved.job.plan.seed, options.out);
  const work = (stack: Stack): Promise<unknown> => runReplay(stack, saved, options.times, logbook, terminal);
  return invoke({ options, configs: [saved.job.subject.config], workers: 1, logbook, terminal, work });
}
