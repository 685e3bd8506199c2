// Measures the harness beside what it replaces. Each pair runs in turn, in one process.
import { execFile } from "node:child_process";
import { availableParallelism } from "node:os";
import { promisify } from "node:util";
import { Command } from "commander";
import { CheckLog } from "../harness/campaign/check-log.js";
import { CHAIN_LENGTH } from "../harness/campaign/duration.js";
import { Executor } from "../harness/campaign/executor.js";
import { startMsOf } from "../harness/campaign/profile.js";
import { sweep } from "../harness/campaign/sweep.js";
import { type Context, specFor, type TestCase } from "../harness/campaign/test-case.js";
import { loadConfig } from "../harness/config/file.js";
import { resultOf } from "../harness/engine/result.js";
import { makeRun, type Run } from "../harness/engine/run.js";
import { Stack } from "../harness/engine/stack.js";
import { writeOutput } from "../harness/explore/output.js";
import { type Listener, ResultStore } from "../harness/explore/result-store.js";
import { planOf } from "../harness/explore/scenarios.js";
import { type Action, drain, sql, stage } from "../harness/index.js";
import type { Subject } from "../harness/model/config.js";
import { chooseProvider } from "../harness/providers/choose.js";
import { packagePath } from "../harness/system/package.js";
import { ByHand } from "./lib/by-hand.js";
import { contextOf } from "./lib/context.js";
import { compare, timed } from "./lib/pairs.js";
import { starts } from "./lib/starts.js";
import { failover, otherServices, slowestPolls, slowPolls, timeLimit } from "./lib/waiting.js";

const OUT = "reports/bench";
const quiet: Listener = { note: () => {}, status: () => {}, finished: () => {} };
const fixture = (path: string): Promise<Subject> => loadConfig(packagePath("fixtures", path));

async function withStack<T>(subject: Subject, workers: number, work: (stack: Stack) => Promise<T>): Promise<T> {
  const stack = new Stack(await chooseProvider({ progress: console.log }), workers);
  try {
    await stack.start([subject.config]);
    return await work(stack);
  } finally {
    await stack.close();
  }
}

function mustPass(store: ResultStore): void {
  const failed = store.runs.find(({ verdict }) => verdict !== "pass");
  if (failed)
    throw new Error(`${failed.scenario}: ${failed.verdict}. ${failed.reason ?? failed.violations[0]?.message}`);
}

/** The time for each kill point, with `lanes` chains side by side. */
async function killPoint(stack: Stack, context: Context, lanes: number): Promise<number> {
  const kills = sweep(context).filter(({ cell }) => cell?.fault === "kill");
  const cells = Array.from({ length: lanes * CHAIN_LENGTH }, (_, index) => ({
    ...(kills[index % kills.length] as TestCase),
    name: `${index}`,
  }));
  const store = new ResultStore("check", 1, OUT);
  const executor = new Executor(stack, context, new CheckLog(store, { scenario: "bench" }, quiet), false);
  const chain = (_: unknown, lane: number): Promise<void> =>
    executor.runChain(cells.slice(lane * CHAIN_LENGTH, (lane + 1) * CHAIN_LENGTH), () => CHAIN_LENGTH);
  const ms = await timed(() => Promise.all(Array.from({ length: lanes }, chain)));
  mustPass(store);
  return ms / cells.length;
}

async function kills(broker: string): Promise<void> {
  const subject = await fixture(`relays/polling/${broker}.yaml`);
  const lanes = 2 * availableParallelism();
  await withStack(subject, lanes, async (stack) => {
    const context = await contextOf(stack, subject);
    const ours = (): Promise<number> => killPoint(stack, context, lanes);
    const floor = (): Promise<number> =>
      ByHand.use(stack, subject, false, async (test) => {
        const five = async (): Promise<void> => {
          for (let time = 0; time < 5; time++) await test.killOnce();
        };
        return (await timed(five)) / 5;
      });
    const fresh = (): Promise<number> =>
      timed(() => withStack(subject, 1, (own) => ByHand.use(own, subject, false, (test) => test.killOnce())));
    // The first round would pay for starting the workers' servers.
    await ours();
    await compare({
      title: `A kill point on ${broker}, beside a hand-written test`,
      target: 0.75,
      rounds: 3,
      ours,
      beside: floor,
    });
    await compare({
      title: `A kill point on ${broker}, beside one with fresh services`,
      target: 0.05,
      rounds: 2,
      ours,
      beside: fresh,
    });
  });
}

async function jvm(): Promise<void> {
  const subject = await fixture("third-party/debezium/crashtest.yaml");
  await withStack(subject, 2, async (stack) => {
    const context = await contextOf(stack, subject);
    const start = async (): Promise<number> =>
      startMsOf(
        (await makeRun(stack, specFor(context, { name: "start", part: "probe", exposes: [], actions: [] }))).history,
      );
    const beside = async (): Promise<number> => (await start()) + (await start());
    await compare({
      title: "A kill point of Debezium, beside two starts",
      target: 0.6,
      rounds: 2,
      ours: () => killPoint(stack, context, 2),
      beside,
    });
  });
}

async function freeRun(stack: Stack, subject: Subject, actions: Action[]): Promise<Run> {
  const done = await makeRun(stack, {
    subject,
    plan: planOf("bench", { mode: "free", order: "none", actions }, subject, 1),
  });
  if (done.violations.length + done.doubts.length > 0)
    throw new Error(done.violations[0]?.message ?? done.doubts[0]?.text);
  return done;
}

async function gate(): Promise<void> {
  const subject = await fixture("relays/polling/rabbitmq.yaml");
  // From the first batch to the last, by the database's clock, which leaves the relay's start out of both.
  const span = "SELECT 1000 * extract(epoch FROM max(published_at) - min(published_at)) AS ms FROM outbox";
  await withStack(subject, 1, (stack) =>
    compare({
      title: "2,500 events through the gate, beside Toxiproxy alone",
      target: 1.15,
      rounds: 15,
      ours: async () => {
        const { history } = await freeRun(stack, subject, [
          stage({ events: 2500, aggregates: 25, perTransaction: 2500 }),
          drain(),
          sql(span, "span"),
        ]);
        return Number(history.observations[0]?.rows[0]?.ms);
      },
      beside: () =>
        ByHand.use(stack, subject, true, async (test) => {
          await test.stage(2500);
          const relay = await test.start();
          await test.drain(100).finally(relay.kill);
          return Number((await test.database.rows(span))[0]?.ms);
        }),
    }),
  );
}

async function scale(): Promise<void> {
  const subject = await fixture("relays/pipelined/crashtest.yaml");
  await withStack(subject, 1, (stack) => {
    const whole = (events: number) => (): Promise<number> =>
      timed(async () => {
        const done = await freeRun(stack, subject, [stage({ events, aggregates: 1000, perTransaction: 100 })]);
        const store = new ResultStore("run", 1, OUT);
        store.add(0, resultOf("scale", done), done, { scenario: "scale" });
        await writeOutput(OUT, store.results(stack), store.replays);
      });
    return compare({
      title: "100,000 events from staging to report, beside 10,000",
      target: 11,
      rounds: 1,
      ours: whole(100_000),
      beside: whole(10_000),
    });
  });
  console.log(
    `  Peak memory of this process: ${Math.round(process.resourceUsage().maxRSS / 1024)} MB. Target 1024 MB.`,
  );
}

/** The command as a user runs it, the services' start included. Throws unless it passes. */
function timedCheck(...flags: string[]): Promise<number> {
  const config = packagePath("fixtures/relays/polling/rabbitmq.yaml");
  const args = [packagePath("dist/harness/cli/main.js"), "check", config, "--out", OUT, ...flags];
  return timed(() => promisify(execFile)(process.execPath, args));
}

async function checks(): Promise<void> {
  await compare({
    title: "A whole check, beside one with --no-chain --workers 1",
    target: 0.5,
    rounds: 1,
    ours: () => timedCheck(),
    beside: () => timedCheck("--no-chain", "--workers", "1"),
  });
}

async function shards(): Promise<void> {
  const slower = async (): Promise<number> => {
    const times = [];
    for (const index of [1, 2]) times.push(await timedCheck("--shard", `${index}/2`));
    return Math.max(...times);
  };
  await compare({
    title: "The slower of two shards, beside the whole check",
    target: 0.6,
    rounds: 3,
    ours: slower,
    beside: () => timedCheck(),
  });
}

const MEASURES: Record<string, () => Promise<void>> = {
  rabbitmq: () => kills("rabbitmq"),
  kafka: () => kills("kafka"),
  gate,
  scale,
  checks,
  shards,
  polls: slowPolls,
  "30s-polls": slowestPolls,
  for: timeLimit,
  failover,
  services: otherServices,
  jvm,
  starts,
};

const command = new Command("bench");
command.addArgument(command.createArgument("[measures...]").choices(Object.keys(MEASURES))).parse();
for (const [name, measure] of Object.entries(MEASURES))
  if (command.args.length === 0 || command.args.includes(name)) await measure();
process.exit(0);
