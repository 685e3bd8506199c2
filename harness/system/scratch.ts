import { randomBytes } from "node:crypto";
import { mkdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { resolve } from "node:path";
import { entrust } from "./reaper.js";

export interface Scratch {
  path: string;
  remove(): Promise<void>;
}

/** A new folder that only this user can open. It does not outlive the harness. */
export async function scratchFolder(label: string, parent: string = tmpdir()): Promise<Scratch> {
  // The name is chosen here, not by mkdtemp, so that the reaper knows it before the folder exists.
  const name = `outbox-crashtest-${label.replace(/[^\w.-]/g, "_").slice(0, 40)}-${randomBytes(6).toString("hex")}`;
  const path = resolve(parent, name);
  const trust = entrust({ kind: "folder", path });
  try {
    await mkdir(path, { mode: 0o700 });
  } catch (error) {
    trust.release();
    throw error;
  }
  return {
    path,
    async remove() {
      await rm(path, { recursive: true, force: true, maxRetries: 3 });
      trust.release();
    },
  };
}
