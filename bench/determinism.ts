// Runs each lock-step scenario many times with one seed, and counts the different histories.
import { availableParallelism } from "node:os";
import { Command } from "commander";
import { Stack } from "../harness/engine/stack.js";
import { select, subjectFor } from "../harness/explore/catalogue.js";
import { DEFAULT_SEED, type Listener, ResultStore } from "../harness/explore/result-store.js";
import { runScenarios } from "../harness/explore/scenarios.js";
import type { RunResult } from "../harness/model/results.js";
import { chooseProvider } from "../harness/providers/choose.js";
import { keepCoresBusy } from "./lib/busy.js";

const command = new Command("determinism")
  .argument("[scenarios...]")
  .option("--times <n>", "runs of each", Number, 20)
  .option("--busy", "keep every core busy meanwhile")
  .parse();
const { times, busy } = command.opts<{ times: number; busy?: boolean }>();

const { entries } = await select(command.args, []);
const lockStep = entries.filter(({ scenario }) =>
  "scripts" in scenario ? command.args.length > 0 : scenario.mode !== "free",
);
const prepared = await Promise.all(lockStep.map(async (entry) => ({ ...entry, subject: await subjectFor(entry) })));
const stack = new Stack(await chooseProvider({ progress: console.log }), 2 * availableParallelism());
await stack.start(prepared.map(({ subject }) => subject.config));
if (busy) keepCoresBusy();

const seen = new Map<string, string[]>();
const finished = ({ scenario, verdict, historyDigest }: RunResult): void => {
  seen.set(scenario, [...(seen.get(scenario) ?? []), `${verdict} ${historyDigest}`]);
};
const listener: Listener = { note: console.log, status: () => {}, finished };
for (let time = 0; time < times; time++)
  await runScenarios(stack, prepared, new ResultStore("run", DEFAULT_SEED, "reports"), listener);
await stack.close();

let same = true;
for (const [scenario, outcomes] of [...seen].sort()) {
  const counts = [...new Set(outcomes)].map(
    (outcome) => `${outcome} in ${outcomes.filter((one) => one === outcome).length}`,
  );
  same &&= counts.length === 1;
  console.log(`${counts.length === 1 ? "same   " : "DIFFERS"} ${scenario}: ${counts.join(", ")} of ${outcomes.length}`);
}
process.exit(same && seen.size > 0 ? 0 : 1);
