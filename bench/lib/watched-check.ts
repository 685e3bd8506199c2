// Runs `check` as a user does, and watches its estimates and its memory from outside.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { loadConfig } from "../../harness/config/file.js";
import type { Config } from "../../harness/model/config.js";
import type { Results } from "../../harness/model/results.js";
import { packagePath } from "../../harness/system/package.js";
import { processTable } from "../../harness/system/process-table.js";

export interface Watched {
  ms: number;
  results: Results;
  /** Each estimate that was printed, as a share of the time that was really left. */
  estimates: number[];
  /** The most that the harness and its services held at once, with shared pages counted once. */
  peakMb: number;
}

/** An estimate is rounded to ten seconds, so one near the end says nothing. */
const LEAST_LEFT_MS = 30_000;

function megabytesUnder(root: number): number {
  const rows = processTable.rows();
  const family = new Set([root]);
  for (const parent of family) for (const row of rows) if (row.parent === parent) family.add(row.pid);
  const kilobytesOf = (pid: number): number => {
    try {
      if (readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("relay.js")) return 0;
      return Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))?.[1] ?? 0);
    } catch {
      // It has ended since.
      return 0;
    }
  };
  return [...family].reduce((sum, pid) => sum + kilobytesOf(pid), 0) / 1024;
}

/** Checks a fixture's config, after `edit` has changed it. */
export async function watchCheck(
  fixture: string,
  out: string,
  edit: (config: Config) => void,
  flags: string[] = [],
): Promise<Watched> {
  const { config, folder } = await loadConfig(packagePath("fixtures", fixture));
  edit(config);
  config.setup.sql = config.setup.sql.map((file) => resolve(folder, file));
  config.relay?.command?.splice(1, 1, resolve(folder, config.relay.command[1] ?? ""));
  const file = `${out}.json`;
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, JSON.stringify(config));

  const began = performance.now();
  const args = [packagePath("dist/harness/cli/main.js"), "check", file, "--out", out, ...flags];
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
  const said: { atMs: number; leftMs: number }[] = [];
  createInterface(child.stdout).on("line", (line) => {
    const [, count, unit] = /about (\d+) (s|min)\b/.exec(line) ?? [];
    if (count) said.push({ atMs: performance.now(), leftMs: Number(count) * (unit === "s" ? 1000 : 60_000) });
  });
  let peakMb = 0;
  const sampler = setInterval(() => {
    peakMb = Math.max(peakMb, megabytesUnder(child.pid ?? 0));
  }, 10_000);
  await once(child, "close").finally(() => clearInterval(sampler));
  const ended = performance.now();
  return {
    ms: ended - began,
    results: JSON.parse(readFileSync(join(out, "results.json"), "utf8")),
    estimates: said
      .filter(({ atMs }) => ended - atMs > LEAST_LEFT_MS)
      .map(({ atMs, leftMs }) => leftMs / (ended - atMs)),
    peakMb,
  };
}
