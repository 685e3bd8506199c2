import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { tmpdir } from "node:os";
import { resolve } from "node:path";
import { ServiceError } from "../model/errors.js";
import { cacheFolder } from "../system/cache.js";
import { packagePath } from "../system/package.js";
import type { Progress } from "../system/programs.js";
import { scratchFolder } from "../system/scratch.js";
import { TREE_VARIABLE } from "../system/tree.js";
import { within } from "../system/wait.js";
import { keeperFolder, linkToKeeper, type Standing } from "./keeper-link.js";
import type { KeeperNews } from "./keeper-main.js";
import type { ProviderOptions } from "./own.js";

export type { Standing };

function spawnKeeper(
  folder: string,
  provider: ProviderOptions["provider"],
): { keeper: ChildProcess; end(): Promise<void> } {
  const { [TREE_VARIABLE]: _tag, ...env } = process.env;
  const script = packagePath("dist/harness/providers/keeper-main.js");
  const keeper = spawn(process.execPath, [script, resolve(folder), ...(provider ? [provider] : [])], {
    cwd: "/",
    // Its working directory is not ours, so these must be absolute.
    env: { ...env, TMPDIR: resolve(tmpdir()), OUTBOX_CRASHTEST_CACHE: cacheFolder() },
    detached: true,
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  const exited = once(keeper, "exit").catch(() => {});
  const end = async (): Promise<void> => {
    if (keeper.connected) keeper.disconnect();
    await within("the services to end", 120_000, exited);
  };
  return { keeper, end };
}

function listening(keeper: ChildProcess, progress: Progress): Promise<void> {
  return new Promise((resolve, reject) => {
    keeper.on("message", (news: KeeperNews) => {
      if ("progress" in news) progress(news.progress);
      else if ("error" in news) reject(new ServiceError(news.error));
      else resolve();
    });
    keeper.once("error", reject);
    keeper.once("disconnect", () => reject(new ServiceError("the process that keeps the services ended at its start")));
  });
}

async function status(): Promise<Standing | undefined> {
  const link = await linkToKeeper();
  return link?.ask("status").finally(link.close);
}

/** Starts all four services and leaves them running, for later invocations to borrow, until `servicesDown`. */
export async function servicesUp({ provider, progress }: ProviderOptions): Promise<Standing & { alreadyUp: boolean }> {
  const found = await status();
  if (found && provider && found.provider !== provider) {
    throw new ServiceError(`the ${found.provider} provider's services are up: run \`services down\` first`);
  }
  if (found) return { ...found, alreadyUp: true };

  const { keeper, end } = spawnKeeper(keeperFolder(), provider);
  try {
    await listening(keeper, progress);
    const standing = await status();
    if (!standing) throw new ServiceError("the standing services were shut down");
    if (keeper.connected) keeper.send("stay", () => {});
    keeper.unref();
    return { ...standing, alreadyUp: standing.pid !== keeper.pid };
  } catch (error) {
    await end();
    throw error;
  }
}

/**
 * Starts a keeper for this process and those that it gives the folder to. Its servers start when they are first
 * borrowed, and end with `end` or with this process.
 */
export async function privateServices({
  provider,
  progress,
}: ProviderOptions): Promise<{ folder: string; end(): Promise<void> }> {
  const scratch = await scratchFolder("keeper");
  const spawned = spawnKeeper(scratch.path, provider);
  const end = (): Promise<void> => spawned.end().then(scratch.remove);
  await listening(spawned.keeper, progress).catch(async (error) => {
    await end();
    throw error;
  });
  return { folder: scratch.path, end };
}

/** Ends the standing services. Gives false if none were up. */
export async function servicesDown(): Promise<boolean> {
  const link = await linkToKeeper();
  if (!link) return false;
  // The keeper answers by ending, once its servers are gone.
  link.ask("down").catch(() => {});
  await within("the standing services to end", 120_000, link.lost).finally(link.close);
  return true;
}
