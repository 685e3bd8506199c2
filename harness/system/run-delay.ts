import { readdirSync, readFileSync } from "node:fs";

/**
 * The longest that any one thread of a process or its descendants has spent waiting for a core, in milliseconds. Only
 * Linux says, so elsewhere it is 0.
 */
export function runDelayMs(pid: number): number {
  try {
    const delays = readdirSync(`/proc/${pid}/task`).flatMap((thread) => {
      const read = (name: string): number[] =>
        readFileSync(`/proc/${pid}/task/${thread}/${name}`, "utf8").split(" ").filter(Boolean).map(Number);
      return [(read("schedstat")[1] ?? 0) / 1e6, ...read("children").map(runDelayMs)];
    });
    return Math.max(0, ...delays);
  } catch {
    // The process has just ended.
    return 0;
  }
}
