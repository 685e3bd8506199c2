// Makes thousands of runs in one invocation, and shows that nothing piles up. Linux only.
import { execFileSync } from "node:child_process";
import { chmodSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { Command } from "commander";
import pLimit from "p-limit";
import { Toxiproxy } from "toxiproxy-node-client";
import { Database } from "../harness/adapters/postgres/database.js";
import { sweep } from "../harness/campaign/sweep.js";
import { specFor } from "../harness/campaign/test-case.js";
import { loadConfig } from "../harness/config/file.js";
import type { RunSpec } from "../harness/engine/execute.js";
import { makeRun } from "../harness/engine/run.js";
import { Stack } from "../harness/engine/stack.js";
import { chooseProvider } from "../harness/providers/choose.js";
import type { DatabaseServer } from "../harness/providers/server.js";
import { packagePath } from "../harness/system/package.js";
import { contextOf } from "./lib/context.js";

const { runs } = new Command("soak").option("--runs <n>", "how many", Number, 2000).parse().opts<{ runs: number }>();
const SAMPLES = 8;
const folder = mkdtempSync(join(tmpdir(), "soak-"));
chmodSync(folder, 0o755);
process.env.TMPDIR = folder;

const stack = new Stack(await chooseProvider({ provider: "local", progress: console.log }), 2 * availableParallelism());
const subjects = await Promise.all(
  ["polling/rabbitmq", "replication/kafka"].map((name) => loadConfig(packagePath(`fixtures/relays/${name}.yaml`))),
);
const specs: RunSpec[] = [];
for (const subject of subjects) {
  const context = await contextOf(stack, subject);
  specs.push(
    ...sweep(context)
      .filter(({ waits }) => !waits)
      .map((cell) => specFor(context, cell)),
  );
}

const count = (pattern: string): number =>
  execFileSync("find", [folder, "-type", "d", "-path", pattern, "-prune", "-printf", "."]).length;

function levels(): Promise<Record<string, number>> {
  return stack.lease(
    (specs[0] as RunSpec).subject.config,
    [],
    async ({ database: postgres, toxiproxy: { address } }) => {
      const admin = new Database(postgres.server as DatabaseServer, "postgres");
      const [row] = await admin.rows(
        "SELECT (SELECT count(*) FROM pg_database) AS databases, (SELECT count(*) FROM pg_replication_slots) AS slots",
      );
      admin.close();
      globalThis.gc?.();
      const { heapUsed, rss } = process.memoryUsage();
      return {
        "heap MB": Math.round(heapUsed / 2 ** 20),
        "rss MB": Math.round(rss / 2 ** 20),
        descriptors: readdirSync("/proc/self/fd").length,
        databases: Number(row?.databases),
        slots: Number(row?.slots),
        proxies: Object.keys(await new Toxiproxy(`http://${address.host}:${address.port}`).getAll()).length,
        partitions: count("*/orders-*"),
        queues: count("*/queues/*"),
        "disk MB": Number.parseInt(execFileSync("du", ["-sm", folder], { encoding: "utf8" }), 10),
      };
    },
  );
}

const table: Record<number, Record<string, number>> = {};
const limit = pLimit(stack.workers);
let [made, alarms] = [0, 0];
try {
  for (let sample = 1; sample <= SAMPLES; sample++) {
    const batch = Array.from(
      { length: Math.round((runs * sample) / SAMPLES) - made },
      () => specs[made++ % specs.length] as RunSpec,
    );
    const one = async (spec: RunSpec): Promise<void> => {
      const { violations, doubts } = await makeRun(stack, spec);
      const [problem] = [...violations.map(({ message }) => message), ...doubts.map(({ text }) => text)];
      if (problem !== undefined) console.log(`${++alarms}. ${spec.subject.config.name}: ${problem}`);
    };
    await Promise.all(batch.map((spec) => limit(one, spec)));
    table[made] = await levels();
  }
} finally {
  await stack.close();
  rmSync(folder, { recursive: true, force: true });
}
console.table(table);
console.log(`${made} runs, ${alarms} of them not a pass.`);
process.exit(alarms === 0 ? 0 : 1);
