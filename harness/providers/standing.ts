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
import { daemonFolder, linkToDaemon, type Standing } from "./daemon-link.js";
import type { DaemonNews } from "./daemon-main.js";
import { askedProvider, type ProviderOptions } from "./own.js";

export type { Standing };

function spawnDaemon(
  folder: string,
  provider: ProviderOptions["provider"],
): { daemon: ChildProcess; end(): Promise<void> } {
  const { [TREE_VARIABLE]: _tag, ...env } = process.env;
  const script = packagePath("dist/harness/providers/daemon-main.js");
  const daemon = spawn(process.execPath, [script, resolve(folder), ...(provider ? [provider] : [])], {
    cwd: "/",
    // Its working directory is not ours, so these must be absolute.
    env: { ...env, TMPDIR: resolve(tmpdir()), OUTBOX_CRASHTEST_CACHE: cacheFolder() },
    detached: true,
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  const exited = once(daemon, "exit").catch(() => {});
  const end = async (): Promise<void> => {
    if (daemon.connected) daemon.disconnect();
    await within("the services to end", 120_000, exited);
  };
  return { daemon, end };
}

function listening(daemon: ChildProcess, progress: Progress): Promise<void> {
  return new Promise((resolve, reject) => {
    daemon.on("message", (news: DaemonNews) => {
      if ("progress" in news) progress(news.progress);
      else if ("error" in news) reject(new ServiceError(news.error));
      else resolve();
    });
    daemon.once("error", reject);
    daemon.once("disconnect", () => reject(new ServiceError("the process that keeps the services ended at its start")));
  });
}

async function status(): Promise<Standing | undefined> {
  const link = await linkToDaemon();
  return link?.ask("status").finally(link.close);
}

/** Starts every service and leaves them running, for later invocations to borrow, until `servicesDown`. */
export async function servicesUp({ provider, progress }: ProviderOptions): Promise<Standing & { alreadyUp: boolean }> {
  const wanted = askedProvider(provider);
  const found = await status();
  if (found && wanted && found.provider !== wanted) {
    throw new ServiceError(`the ${found.provider} provider's services are up: run \`services down\` first`);
  }
  if (found) return { ...found, alreadyUp: true };

  const { daemon, end } = spawnDaemon(daemonFolder(), provider);
  try {
    await listening(daemon, progress);
    const standing = await status();
    if (!standing) throw new ServiceError("the standing services were shut down");
    if (daemon.connected) daemon.send("stay", () => {});
    daemon.unref();
    return { ...standing, alreadyUp: standing.pid !== daemon.pid };
  } catch (error) {
    await end();
    throw error;
  }
}

/**
 * Starts a daemon for this process and those that it gives the folder to. Its servers start when they are first
 * borrowed, and end with `end` or with this process.
 */
export async function privateServices({
  provider,
  progress,
}: ProviderOptions): Promise<{ folder: string; end(): Promise<void> }> {
  const scratch = await scratchFolder("daemon");
  const spawned = spawnDaemon(scratch.path, provider);
  const end = (): Promise<void> => spawned.end().then(scratch.remove);
  await listening(spawned.daemon, progress).catch(async (error) => {
    await end();
    throw error;
  });
  return { folder: scratch.path, end };
}

/** Ends the standing services. Gives false if none were up. */
export async function servicesDown(): Promise<boolean> {
  const link = await linkToDaemon();
  if (!link) return false;
  // The daemon answers by ending, once its servers are gone.
  link.ask("down").catch(() => {});
  await within("the standing services to end", 120_000, link.lost).finally(link.close);
  return true;
}
