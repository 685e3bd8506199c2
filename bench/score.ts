// Runs plain `check` on the broken and the correct fixtures, and scores what it finds.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { WORKERS } from "../harness/campaign/battery.js";
import { type CheckOptions, prepareCheck } from "../harness/campaign/check.js";
import { loadConfig } from "../harness/config/file.js";
import { attempt } from "../harness/engine/attempt.js";
import { Stack } from "../harness/engine/stack.js";
import { DEFAULT_SEED, type Listener, Logbook } from "../harness/explore/logbook.js";
import { writeOutput } from "../harness/explore/output.js";
import { loadReplay } from "../harness/explore/replay.js";
import type { Finding, Results } from "../harness/model/results.js";
import { chooseProvider } from "../harness/providers/choose.js";
import { packagePath } from "../harness/system/package.js";
import { keepCoresBusy } from "./lib/busy.js";

const command = new Command("score")
  .argument("[words...]", "only the fixtures whose paths contain one of these")
  .option("--bail", "stop each check at its first finding")
  .option("--busy", "keep every core busy meanwhile")
  .option("--seeds <n>", "run only the search, on the correct relays, under this many other seeds", Number)
  .option("--times <n>", "replay each broken relay's counter-example this often, if it is in lock-step", Number)
  .option("--jobs <n>", "checks to run at once, each on services of its own", Number, 1)
  .parse();
const { bail, busy, seeds, times, jobs } = command.opts<{
  bail?: boolean;
  busy?: boolean;
  seeds?: number;
  times?: number;
  jobs: number;
}>();

const expected: Record<string, string[]> = JSON.parse(
  readFileSync(packagePath("fixtures/broken/expected.json"), "utf8"),
);
const correct = readdirSync(packagePath("fixtures/relays"), { recursive: true, encoding: "utf8" }).filter((file) =>
  file.endsWith(".yaml"),
);
const fixtures = [
  ...(seeds ? [] : Object.entries(expected)).map(([folder, guarantees]) => ({
    path: `broken/${folder}/crashtest.yaml`,
    guarantees,
  })),
  ...correct.sort().map((file) => ({ path: `relays/${file}`, guarantees: [] as string[] })),
].filter(({ path }) => command.args.length === 0 || command.args.some((word) => path.includes(word)));

if (busy) keepCoresBusy();

async function check(
  stack: Stack,
  path: string,
  seed: number,
  options: CheckOptions,
): Promise<Results & { out: string; firstFindingMs?: number }> {
  const out = join(
    "reports",
    "score",
    `${path.replace(/(\/crashtest)?\.yaml$/, "").replaceAll("/", "-")}${seeds ? `-${seed}` : ""}`,
  );
  const subject = await loadConfig(packagePath("fixtures", path));
  await stack.start([subject.config]);
  const [logbook, began] = [new Logbook("check", seed, out), performance.now()];
  let firstFindingMs: number | undefined;
  const note = (line: string): void => {
    if (line.startsWith("Provisional")) firstFindingMs ??= performance.now() - began;
  };
  const listener: Listener = { note, status: () => {}, finished: () => {} };
  await (await prepareCheck(subject, options))(stack, logbook, listener);
  const results = logbook.results(stack);
  await writeOutput(out, results, logbook.replays);
  return { ...results, out, firstFindingMs };
}

function describe({ findings, runs, verdict, reason, coverage, durationMs }: Results): string {
  const found = findings.map(({ id, run, replays }) => {
    const { events = [], faults = [], drain } = runs.find(({ scenario }) => scenario === run)?.history ?? {};
    const size = `${events.length - Number(drain?.nudge !== undefined)} events, ${faults.filter(({ action }) => action.do !== "hold").length} faults`;
    return `\n      ${id}: ${size}, replayed ${replays.reproduced} of ${replays.tried}`;
  });
  const unsure = runs.filter((run) => run.verdict === "inconclusive").length;
  return `${verdict}${reason ? ` (${reason})` : ""}, ${coverage?.tried}/${coverage?.points} points, ${runs.length} runs (${unsure} inconclusive), ${Math.round(durationMs / 1000)} s${found.join("")}`;
}

/** Replays the finding of the fixture's own kind, with the full deadlines and many runs side by side. */
async function replayRate(stack: Stack, path: string, out: string, findings: Finding[]): Promise<string> {
  const finding = findings.find(({ kind }) => path.includes(`-${kind}/`)) ?? findings[0];
  if (!times || !finding) return "";
  const { job } = await loadReplay(join(out, finding.replay));
  if (job.plan.mode === "free") return `\n      ${finding.id} is in free mode`;
  const runs = await Promise.all(Array.from({ length: times }, () => attempt(stack, job)));
  const back = runs.filter(({ violations }) => violations.some(({ guarantee }) => guarantee === finding.guarantee));
  return `\n      ${finding.id} came back in ${back.length} of ${times}`;
}

const tally = { caught: 0, broken: 0, cleared: 0, correct: 0 };
const seedsToTry = seeds ? Array.from({ length: seeds }, (_, index) => DEFAULT_SEED + 1 + index) : [DEFAULT_SEED];
const queue = fixtures.flatMap((fixture) => seedsToTry.map((seed) => ({ ...fixture, seed })));

async function work(): Promise<void> {
  const stack = new Stack(await chooseProvider({ progress: console.log }), WORKERS);
  try {
    for (let next = queue.shift(); next; next = queue.shift()) {
      const { path, guarantees, seed } = next;
      const results = await check(stack, path, seed, seeds ? { only: ["search"] } : { bail });
      const isBroken = guarantees.length > 0;
      const wanted = results.findings.filter(({ guarantee }) => guarantees.includes(guarantee));
      const right = isBroken ? wanted.length > 0 : results.verdict === "pass";
      const rate = await replayRate(stack, path, results.out, wanted);
      tally[isBroken ? "broken" : "correct"] += 1;
      tally[isBroken ? "caught" : "cleared"] += Number(right);
      const first =
        results.firstFindingMs === undefined
          ? ""
          : `first finding after ${Math.round(results.firstFindingMs / 1000)} s, `;
      console.log(
        `${right ? "ok   " : "WRONG"} ${path}${seeds ? ` seed ${seed}` : ""}: ${first}${describe(results)}${rate}`,
      );
    }
  } finally {
    await stack.close();
  }
}

await Promise.all(Array.from({ length: jobs }, work));
console.log(
  `Caught ${tally.caught} of ${tally.broken} broken relays. Cleared ${tally.cleared} of ${tally.correct} checks of correct ones.`,
);
process.exit(fixtures.length > 0 && tally.caught === tally.broken && tally.cleared === tally.correct ? 0 : 1);
