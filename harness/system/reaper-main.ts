// The reaper: a detached process that removes what the harness left, once the harness is gone.
import { rm } from "node:fs/promises";
import { createInterface } from "node:readline";
import type { Leftover, Notice } from "./reaper.js";
import { killTree, membersOf, send, type TreeMark } from "./tree.js";
import { waitFor } from "./wait.js";

async function endTree(mark: TreeMark, quitSignal: NodeJS.Signals | undefined): Promise<void> {
  const root = quitSignal && membersOf(mark).find((row) => row.pid === row.group && row.carries(mark.tag));
  if (root) {
    send(root.pid, quitSignal);
    await waitFor("a tidy end", 3000, () => membersOf(mark).length === 0, { everyMs: 50 }).catch(() => {});
  }
  await killTree(mark);
}

async function remove(leftover: Leftover): Promise<void> {
  if (leftover.kind === "tree") await endTree(leftover.mark, leftover.quitSignal);
  else if (leftover.kind === "folder") await rm(leftover.path, { recursive: true, force: true, maxRetries: 3 });
}

// A CI runner that cancels a job signals all of its processes, and that is when the reaper is needed.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => {});

const leftovers = new Map<number, Leftover>();
for await (const line of createInterface({ input: process.stdin })) {
  // The harness may die in the middle of a line.
  const notice: Notice | undefined = await (async () => JSON.parse(line))().catch(() => undefined);
  if (notice?.leftover) leftovers.set(notice.id, notice.leftover);
  else if (notice) leftovers.delete(notice.id);
}

const all = [...leftovers.values()];
// Folders go last, when nothing writes to them any more.
await Promise.allSettled(all.filter(({ kind }) => kind !== "folder").map(remove));
await Promise.allSettled(all.filter(({ kind }) => kind === "folder").map(remove));
