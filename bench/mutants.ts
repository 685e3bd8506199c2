// Runs plain `check --bail` on mechanical mutants of the correct fixtures, and scores how many it catches.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { DEFAULT_SEED } from "../harness/explore/result-store.js";
import { checkTask } from "../harness/explore/task.js";
import { UsageError } from "../harness/model/errors.js";
import { packagePath } from "../harness/system/package.js";
import { type Check, runChecks } from "./lib/checks.js";
import { draw, type Mutant, SETS, writeMutant } from "./lib/mutant-sets.js";
import { describe, INDENT } from "./lib/score-lines.js";
import type { Outcome } from "./lib/score-saved.js";

const TARGET = 0.95;

const command = new Command("mutants")
  .argument("[words...]", "only the mutants whose ids contain one of these")
  .option("--held-out", "the mutants of a fourth relay, in place of the main set")
  .option("--list", "print the mutants, and check none")
  .option("--jobs <n>", "checks to run at once, each on services of its own", Number, 1)
  .option("--resume", "count the saved results of the same build, and check only the rest")
  .parse();
const { heldOut, list, jobs, resume } = command.opts<{
  heldOut?: boolean;
  list?: boolean;
  jobs: number;
  resume?: boolean;
}>();

/** For each mutant that breaks no guarantee, the reason why. */
const harmless: Record<string, string> = JSON.parse(readFileSync(packagePath("bench/harmless-mutants.json"), "utf8"));

/** `refused` did not work even with no fault, and `accused` is a harmless one that did not pass. */
type Fate = "caught" | "refused" | "inconclusive" | "SURVIVED" | "harmless" | "ACCUSED";

function fateOf({ id }: Mutant, outcome: Outcome | UsageError): Fate {
  const verdict = outcome instanceof UsageError ? "refused" : outcome.results.verdict;
  if (harmless[id] !== undefined) return verdict === "pass" ? "harmless" : "ACCUSED";
  return ({ refused: "refused", fail: "caught", inconclusive: "inconclusive", pass: "SURVIVED" } as const)[verdict];
}

const fates: Fate[] = [];

function checkOf(mutant: Mutant): Check {
  const folder = join("reports", "mutants", mutant.id);
  const out = join(folder, "reports");
  return {
    out,
    task: async () => checkTask(await writeMutant(mutant, folder), { out, seed: DEFAULT_SEED, bail: true }),
    inputs: ({ configs }) => [configs, mutant.source],
    report(outcome, saved) {
      fates.push(fateOf(mutant, outcome));
      const text = outcome instanceof UsageError ? outcome.message.split("\n")[0] : describe(outcome);
      console.log(`${fates.at(-1)} ${mutant.id}${saved ? " (saved)" : ""}: ${mutant.description}${INDENT}${text}`);
    },
  };
}

const mutants = (await Promise.all(SETS[heldOut ? "held-out" : "main"].map(draw)))
  .flat()
  .filter(({ id }) => command.args.length === 0 || command.args.some((word) => id.includes(word)));
if (mutants.length === 0) command.error("No mutant matches.");
if (list) {
  for (const { id, description } of mutants) console.log(`${id}: ${description}`);
  process.exit(0);
}
await runChecks(mutants.map(checkOf), jobs, resume === true);

const count = (...which: Fate[]): number => fates.filter((fate) => which.includes(fate)).length;
const harmful = count("caught", "inconclusive", "SURVIVED");
console.log(
  `Of ${fates.length} mutants, ${count("refused")} do not work even with no fault, and ${count("harmless", "ACCUSED")} are harmless.`,
  `Caught ${count("caught")} of the other ${harmful}; ${count("inconclusive")} were inconclusive.`,
  `Accused ${count("ACCUSED")} of the harmless ones.`,
);
process.exit(count("caught") >= TARGET * harmful && count("ACCUSED") === 0 ? 0 : 1);
