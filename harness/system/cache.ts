import { existsSync } from "node:fs";
import { mkdir, rename } from "node:fs/promises";
import { join, resolve } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import envPaths from "env-paths";
import { scratchFolder } from "./scratch.js";

export function cacheFolder(): string {
  return resolve(process.env.OUTBOX_CRASHTEST_CACHE || envPaths("outbox-crashtest", { suffix: "" }).cache);
}

export function isCached(name: string): boolean {
  return existsSync(join(cacheFolder(), name));
}

/** Waits for the lock for as long as its holder lives: a holder that is killed stops refreshing it. */
async function lock(entry: string, signal: AbortSignal | undefined): Promise<() => Promise<void>> {
  // Loaded late, because it installs signal handlers and a warm cache needs no lock.
  const { default: lockfile } = await import("proper-lockfile");
  for (;;) {
    try {
      // The lock only saves doing the work twice. The rename keeps the entry whole even if the lock is lost.
      return await lockfile.lock(entry, { realpath: false, stale: 4000, update: 1000, onCompromised: () => {} });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ELOCKED") throw error;
      await delay(100, undefined, { signal });
    }
  }
}

/**
 * The path of a cache entry, which is either whole or absent. If it is absent, `fill` writes it into an empty folder
 * that is then renamed, so what it writes must not depend on that folder's path.
 */
export async function cached(
  name: string,
  fill: (folder: string) => Promise<void>,
  signal?: AbortSignal,
): Promise<string> {
  const entry = join(cacheFolder(), name);
  if (existsSync(entry)) return entry;
  await mkdir(cacheFolder(), { recursive: true });
  const unlock = await lock(entry, signal);
  try {
    if (existsSync(entry)) return entry;
    const partial = await scratchFolder("partial", cacheFolder());
    try {
      await fill(partial.path);
      await rename(partial.path, entry).catch((error) => {
        if (!existsSync(entry)) throw error;
      });
    } finally {
      await partial.remove();
    }
    return entry;
  } finally {
    await unlock().catch(() => {});
  }
}
