import { resolve } from "node:path";
import type { Store } from "../adapters/store.js";
import { migrate } from "../launch/migration.js";
import type { Subject } from "../model/config.js";
import { UsageError } from "../model/errors.js";
import { redactor, secretsOf } from "../model/secrets.js";
import { describeExit, type ProcessTree, spawnTree } from "../system/process.js";
import { within } from "../system/wait.js";
import type { Needs } from "./context.js";
import { directPorts } from "./ports.js";
import type { Stack } from "./stack.js";

const COMMAND_MS = 600_000;

const builds = new WeakMap<Stack, Map<string, Promise<void>>>();

async function complete(key: string, tree: ProcessTree, signal: AbortSignal): Promise<void> {
  const stop = (): void => tree.signal("SIGKILL");
  signal.addEventListener("abort", stop);
  try {
    signal.throwIfAborted();
    const exit = await within(`${key} to end`, COMMAND_MS, tree.exited);
    signal.throwIfAborted();
    if (exit.code !== 0) throw new UsageError(`${key} ${describeExit(exit)}\n${tree.tail()}`.trimEnd());
  } finally {
    signal.removeEventListener("abort", stop);
    await tree.kill();
  }
}

/** Runs `setup.build`, once in an invocation. It gets the user's whole environment, for their mirrors and proxies. */
export async function build(stack: Stack, { config, folder }: Subject): Promise<void> {
  const command = config.setup.build;
  if (!command) return;
  const [made, key] = [builds.get(stack) ?? new Map(), JSON.stringify([folder, command])];
  builds.set(stack, made);
  const env = process.env as Record<string, string>;
  if (!made.has(key)) made.set(key, complete("setup.build", spawnTree({ command, cwd: folder, env }), stack.signal));
  await made.get(key).catch((error: unknown) => {
    throw error instanceof UsageError ? new UsageError(redactor(secretsOf(config))(error.message)) : error;
  });
}

export async function runSetupFiles({ config: { setup }, folder }: Subject, store: Store): Promise<void> {
  for (const file of setup.sql) await store.runFile(resolve(folder, file), setup.variables);
}

/** Runs a config's `setup` on a new database. */
export async function setUp(
  context: Needs<"stack" | "subject" | "lease" | "store" | "brokers" | "sinks">,
): Promise<void> {
  const { subject, store } = context;
  await runSetupFiles(subject, store);
  if (!subject.config.setup.command) return;
  const { values, close } = await directPorts(context, "setup.command");
  await migrate(subject, values, (tree) => complete("setup.command", tree, context.stack.signal)).finally(close);
}
