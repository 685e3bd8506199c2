// Runs plain `check` on the broken and the correct fixtures, and scores what it finds.
import { dirname, join, resolve } from "node:path";
import { Command } from "commander";
import { Stack } from "../harness/engine/stack.js";
import { writeOutput } from "../harness/explore/output.js";
import { DEFAULT_SEED, type Listener } from "../harness/explore/result-store.js";
import { checkTask, type Task } from "../harness/explore/task.js";
import { UsageError } from "../harness/model/errors.js";
import { chooseProvider } from "../harness/providers/choose.js";
import { packagePath } from "../harness/system/package.js";
import { keepCoresBusy } from "./lib/busy.js";
import { type Case, expectedFindings, fixtureCases, isRight, outsideCases } from "./lib/score-cases.js";
import { describe, INDENT, replayRate } from "./lib/score-lines.js";
import { contentDigest, forgetOutcome, type Outcome, savedOutcome, saveOutcome } from "./lib/score-saved.js";

const command = new Command("score")
  .argument("[words...]", "only the configs whose paths contain one of these")
  .option("--bail", "stop each check at its first finding")
  .option("--busy", "keep every core busy meanwhile")
  .option("--seeds <n>", "run only the search, on the correct relays, under this many other seeds", Number)
  .option("--times <n>", "replay each broken relay's counter-example this often, if it is in lock-step", Number)
  .option("--jobs <n>", "checks to run at once, each on services of its own", Number, 1)
  .option("--resume", "count the saved results of the same build, config and options, and check only the rest")
  .option("--configs <dir>", "check each subfolder's crashtest.yaml and fixed.yaml, in place of the fixtures")
  .parse();
const { bail, busy, seeds, times, jobs, resume, configs } = command.opts<{
  bail?: boolean;
  busy?: boolean;
  seeds?: number;
  times?: number;
  jobs: number;
  resume?: boolean;
  configs?: string;
}>();

const cases = (configs === undefined ? fixtureCases() : outsideCases(configs))
  .filter(({ expected }) => !seeds || expected === "pass")
  .filter(({ label }) => command.args.length === 0 || command.args.some((word) => label.includes(word)));
const seedsToTry = seeds ? Array.from({ length: seeds }, (_, index) => DEFAULT_SEED + 1 + index) : [DEFAULT_SEED];
const queue = cases.flatMap((one) => seedsToTry.map((seed) => ({ one, seed })));

const buildDigest = (): string => contentDigest([packagePath("dist")]);
const build = buildDigest();

/** All that a check's outcome depends on. A fixture may take its schema from another's folder. */
function stampOf({ file }: Case, task: Task): string {
  const schemas = task.configs.flatMap(({ setup }) => setup.sql.map((name) => resolve(dirname(file), name)));
  return JSON.stringify({ build, config: contentDigest([dirname(file), ...schemas]), bail, busy, times });
}

async function check(stack: Stack, one: Case, task: Task, out: string): Promise<Outcome> {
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
  const wanted = expectedFindings(one, results);
  const finding = wanted.find(({ kind }) => one.label.includes(`-${kind}/`)) ?? wanted[0];
  const replayed = times && finding ? await replayRate(stack, out, finding, times) : undefined;
  return { results, firstFindingMs, replayed };
}

const scored: { one: Case; right: boolean | undefined }[] = [];

function report(one: Case, seed: number, outcome: Outcome | UsageError, saved = false): void {
  const refused = outcome instanceof UsageError;
  const right = isRight(one, refused ? undefined : outcome.results);
  scored.push({ one, right });
  const mark = right === undefined ? "seen " : right ? "ok   " : "WRONG";
  const text = refused ? `config error: ${outcome.message.replaceAll("\n", INDENT)}` : describe(outcome);
  console.log(`${mark} ${one.label}${seeds ? ` seed ${seed}` : ""}${saved ? " (saved)" : ""}: ${text}`);
}

/** Takes checks from the queue. They share one set of services, started by the first that has to run. */
async function work(): Promise<void> {
  let stack: Stack | undefined;
  const score = async (one: Case, seed: number): Promise<void> => {
    const out = join("reports", "score", `${one.slug}${seeds ? `-${seed}` : ""}`);
    const task = await checkTask(one.file, { out, seed, ...(seeds ? { only: ["search"] } : { bail }) });
    const stamp = stampOf(one, task);
    const saved = resume ? await savedOutcome(out, stamp) : undefined;
    if (saved) return report(one, seed, saved, true);
    await forgetOutcome(out);
    stack ??= new Stack(await chooseProvider({ progress: console.log }), task.workers);
    const outcome = await check(stack, one, task, out);
    // A service that died is no result of the check, and a rebuild meanwhile changed the relay under it.
    stack.signal.throwIfAborted();
    if (buildDigest() === build) await saveOutcome(out, stamp, outcome);
    report(one, seed, outcome);
  };
  try {
    for (let next = queue.shift(); next; next = queue.shift()) {
      const { one, seed } = next;
      await score(one, seed).catch((error) => {
        if (!(error instanceof UsageError)) throw error;
        report(one, seed, error);
      });
    }
  } finally {
    await stack?.close();
  }
}

if (cases.length === 0) command.error("No config matches.");
if (busy) keepCoresBusy();
await Promise.all(Array.from({ length: jobs }, work));

function share(isMeant: (expected: Case["expected"]) => boolean): string {
  const meant = scored.filter(({ one }) => isMeant(one.expected));
  return `${meant.filter(({ right }) => right).length} of ${meant.length}`;
}

const unjudged = scored.filter(({ right }) => right === undefined).length;
console.log(
  configs === undefined ? `Caught ${share(Array.isArray)} broken relays.` : `Checked ${unjudged} with no expectation.`,
  `Cleared ${share((expected) => expected === "pass")} checks of correct ones.`,
);
process.exit(scored.some(({ right }) => right === false) ? 1 : 0);
