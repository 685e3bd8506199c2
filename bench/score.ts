// Runs plain `check` on the broken and the correct fixtures, and scores what it finds.
import { dirname, join, resolve } from "node:path";
import { Command } from "commander";
import { DEFAULT_SEED } from "../harness/explore/result-store.js";
import { checkTask } from "../harness/explore/task.js";
import { UsageError } from "../harness/model/errors.js";
import { keepCoresBusy } from "./lib/busy.js";
import { type Check, runChecks } from "./lib/checks.js";
import { type Case, expectedFindings, fixtureCases, isRight, outsideCases } from "./lib/score-cases.js";
import { describe, INDENT, replayRate } from "./lib/score-lines.js";
import { contentDigest, type Outcome } from "./lib/score-saved.js";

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
const scored: { one: Case; right: boolean | undefined }[] = [];

function report(one: Case, seed: number, outcome: Outcome | UsageError, saved: boolean): void {
  const refused = outcome instanceof UsageError;
  const right = isRight(one, refused ? undefined : outcome.results);
  scored.push({ one, right });
  const mark = right === undefined ? "seen " : right ? "ok   " : "WRONG";
  const text = refused ? `config error: ${outcome.message.replaceAll("\n", INDENT)}` : describe(outcome);
  console.log(`${mark} ${one.label}${seeds ? ` seed ${seed}` : ""}${saved ? " (saved)" : ""}: ${text}`);
}

function checkOf(one: Case, seed: number): Check {
  const out = join("reports", "score", `${one.slug}${seeds ? `-${seed}` : ""}`);
  const folder = dirname(one.file);
  return {
    out,
    task: () => checkTask(one.file, { out, seed, ...(seeds ? { only: ["search"] } : { bail }) }),
    inputs: ({ configs }) => {
      // A fixture may take its schema from another's folder.
      const schemas = configs.flatMap(({ setup }) => setup.sql.map((name) => resolve(folder, name)));
      return { config: contentDigest([folder, ...schemas]), bail, busy, times };
    },
    replay: async (stack, { results }) => {
      const wanted = expectedFindings(one, results);
      const finding = wanted.find(({ kind }) => one.label.includes(`-${kind}/`)) ?? wanted[0];
      return times && finding ? replayRate(stack, out, finding, times) : undefined;
    },
    report: (outcome, saved) => report(one, seed, outcome, saved),
  };
}

if (cases.length === 0) command.error("No config matches.");
if (busy) keepCoresBusy();
const checks = cases.flatMap((one) => seedsToTry.map((seed) => checkOf(one, seed)));
await runChecks(checks, jobs, resume === true);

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
