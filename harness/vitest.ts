// Runs scenarios, checks and replays inside a test suite. docs/scenarios.md describes it.
import { basename, join } from "node:path";
import { z } from "zod";
import { PARTS } from "./campaign/plan.js";
import { type Entry, entriesOf, select } from "./explore/catalogue.js";
import { writeOutput } from "./explore/output.js";
import { DEFAULT_SEED, type Listener } from "./explore/result-store.js";
import { checkTask, perform, replayTask, scenariosTask, type Task } from "./explore/task.js";
import { UsageError } from "./model/errors.js";
import { hashOf } from "./model/event-ids.js";
import type { Results } from "./model/results.js";
import { fullName, type Property, type Scenario } from "./model/scenario.js";
import { DAEMON_VARIABLE } from "./providers/daemon-link.js";
import { privateServices } from "./providers/standing.js";
import { failureText } from "./report/terminal.js";

export interface Options {
  /** Where the reports go. By default, a folder in `reports/` that is named after the call. */
  out?: string;
  provider?: "local" | "testcontainers";
  /** Stops the work. Give the test's own, so that a test that times out frees the services at once. */
  signal?: AbortSignal;
}

export interface ScenarioOptions extends Options {
  seed?: number;
  workers?: number;
}

/** The flags of `outbox-crashtest check`. */
export interface CheckOptions extends ScenarioOptions {
  runs?: number;
  forMs?: number;
  only?: ("sweep" | "probes" | "search")[];
  bail?: boolean;
  baseline?: string;
  replays?: string;
}

/** The flags of `outbox-crashtest replay`. */
export interface ReplayOptions extends Options {
  config?: string;
  times?: number;
}

const path = z.string().min(1);
const common = z.strictObject({
  out: path,
  provider: z.enum(["local", "testcontainers"]),
  signal: z.custom<AbortSignal>(),
});
const forScenario = common.extend({ seed: z.uint32(), workers: z.int().min(1).max(16) });
const forReplay = common.extend({ config: path, times: z.int().min(1).max(1000) });
const forCheck = forScenario.extend({
  runs: z.int().min(0).max(1_000_000),
  forMs: z.number().positive(),
  only: z.array(z.enum(PARTS)).min(1),
  bail: z.boolean(),
  baseline: path,
  replays: path,
});

/** Vitest does not check types, and a misspelt option must not quietly make a smaller test. */
function validate(options: Options, schema: z.ZodObject): void {
  const { error } = schema.partial().safeParse(options);
  if (error) throw new UsageError(`Wrong options:\n${z.prettifyError(error)}`);
}

/** A verdict of `fail` or `inconclusive`. */
export class VerdictError extends Error {
  override readonly name = "VerdictError";
  readonly #results: Results;

  constructor(results: Results, out: string) {
    super(failureText(results, out));
    this.#results = results;
  }

  /** A getter, since a test runner prints an error's own fields, and this one holds whole histories. */
  get results(): Results {
    return this.#results;
  }
}

const SILENT: Listener = { note() {}, status() {}, finished() {} };

/** An output replaces the last one in its folder, so calls that differ get folders that differ. */
function folderFor(label: string, ...call: unknown[]): string {
  return join("reports", `${label.replace(/[^\w-]+/g, "-").slice(0, 60)}-${hashOf(...call).slice(0, 6)}`);
}

async function expectPass(task: Task, options: Options & { out: string }): Promise<Results> {
  const { results, failure } = await perform(task, options, SILENT);
  await writeOutput(options.out, results, task.store.replays);
  if (failure) throw failure;
  if (results.verdict !== "pass") throw new VerdictError(results, options.out);
  return results;
}

function inlineEntry(scenario: Scenario | Property): Entry[] {
  if (Array.isArray(scenario)) throw new UsageError("expectScenario takes one scenario. For a list, use test.for.");
  if (typeof scenario?.config !== "string") {
    throw new UsageError("A scenario in a test gives its config as a path, so that `replay` can find the relay.");
  }
  return entriesOf(scenario, "expectScenario", process.cwd()).map((entry) => ({ ...entry, inline: true }));
}

/** Runs a scenario: one that is written in the test, a scenario file, or a bundled one by its name. */
export async function expectScenario(
  scenario: Scenario | Property | string,
  options: ScenarioOptions = {},
): Promise<Results> {
  validate(options, forScenario);
  const isNamed = typeof scenario === "string";
  const entries = isNamed ? (await select([scenario], [])).entries : inlineEntry(scenario);
  const label = isNamed ? scenario : fullName(scenario);
  const {
    seed = DEFAULT_SEED,
    out = folderFor(label, isNamed ? scenario : { ...scenario, scripts: undefined }, seed),
  } = options;
  return expectPass(await scenariosTask(entries, { ...options, seed, out }), { ...options, out });
}

/** Runs the battery of `outbox-crashtest check` against the relay of a config. */
export async function expectCheck(config = "crashtest.yaml", options: CheckOptions = {}): Promise<Results> {
  validate(options, forCheck);
  const { seed = DEFAULT_SEED, out = folderFor("check", config, { ...options, signal: undefined }) } = options;
  return expectPass(await checkTask(config, { ...options, seed, out }), { ...options, out });
}

/** Repeats a saved run. It passes once the relay is fixed. */
export async function expectReplay(file: string, options: ReplayOptions = {}): Promise<Results> {
  validate(options, forReplay);
  const { out = folderFor(`replay-${basename(file, ".json")}`, file, options.config) } = options;
  return expectPass(await replayTask(file, { ...options, out }), { ...options, out });
}

/** Makes the test files of this run share one set of services, in turns. Gives the function that ends them. */
export async function shareServices({ provider }: Pick<Options, "provider"> = {}): Promise<() => Promise<void>> {
  const { folder, end } = await privateServices({ provider, progress: (line) => process.stderr.write(`${line}\n`) });
  process.env[DAEMON_VARIABLE] = folder;
  return end;
}

/** What vitest calls when this module is named in `globalSetup`. */
export function setup(): Promise<() => Promise<void>> {
  return shareServices();
}
