import { resolve } from "node:path";
import type { Subject } from "../model/config.js";
import { UsageError } from "../model/errors.js";
import type { Values } from "../model/placeholders.js";
import { launch } from "../relay/launch.js";
import type { Database } from "../services/postgres/database.js";
import { runScript } from "../services/postgres/script.js";
import { describeExit } from "../system/process.js";
import { within } from "../system/wait.js";

const COMMAND_MS = 600_000;

/** Runs a config's `setup` on a new database. `brokers` are the placeholders for direct connections to the brokers. */
export async function setUp({ config, folder }: Subject, database: Database, brokers: Values): Promise<void> {
  for (const file of config.setup.sql) {
    const client = await database.connect();
    try {
      await runScript(client, resolve(folder, file));
    } finally {
      // A dump changes its session's search path, which the next file must not inherit.
      client.release(true);
    }
  }
  if (!config.setup.command) return;
  const values = { ...brokers, ...database.values(database.server.address), "config.dir": folder };
  const tree = await launch({ spec: config.setup, folder, values });
  try {
    const exit = await within("setup.command to end", COMMAND_MS, tree.exited);
    if (exit.code !== 0) throw new UsageError(`setup.command ${describeExit(exit)}\n${tree.tail()}`.trimEnd());
  } finally {
    await tree.kill();
  }
}
