// Measures how long each service takes to start, and to come back after a crash.
import { ADAPTERS } from "../../harness/adapters/registry.js";
import { loadConfig } from "../../harness/config/file.js";
import { Stack } from "../../harness/engine/stack.js";
import { chooseProvider } from "../../harness/providers/choose.js";
import { packagePath } from "../../harness/system/package.js";
import { timed } from "./pairs.js";

const ROUNDS = 3;
const WORKERS = 12;

const rangeOf = (times: number[]): string =>
  `${Math.round(Math.min(...times))} to ${Math.round(Math.max(...times))} ms in ${ROUNDS} rounds`;

async function alone(name: "postgres" | "mysql" | "kafka" | "rabbitmq" | "nats"): Promise<void> {
  const [starts, restarts]: [number[], number[]] = [[], []];
  while (starts.length < ROUNDS) {
    const provider = await chooseProvider({ progress: console.log });
    try {
      const began = performance.now();
      const host = await ADAPTERS[name].start(provider, {}, name === "postgres" || name === "mysql" ? 1 : WORKERS);
      starts.push(performance.now() - began);
      await host.server.crash();
      restarts.push(await timed(() => host.server.revive()));
      await host.close();
    } finally {
      await provider.close();
    }
  }
  console.log(`${name} starts in ${rangeOf(starts)}, and restarts in ${rangeOf(restarts)}.`);
}

async function together(): Promise<void> {
  const files = ["kafka", "rabbitmq"].map((broker) => packagePath(`fixtures/relays/polling/${broker}.yaml`));
  const configs = (await Promise.all(files.map((file) => loadConfig(file)))).map(({ config }) => config);
  const times: number[] = [];
  while (times.length < ROUNDS) {
    const stack = new Stack(await chooseProvider({ progress: console.log }), WORKERS);
    try {
      times.push(await timed(() => stack.start(configs)));
    } finally {
      await stack.close();
    }
  }
  console.log(`Postgres, Kafka, RabbitMQ and Toxiproxy start side by side in ${rangeOf(times)}.`);
}

export async function starts(): Promise<void> {
  for (const name of ["postgres", "mysql", "kafka", "rabbitmq", "nats"] as const) await alone(name);
  await together();
}
