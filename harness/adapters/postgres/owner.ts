import { chown } from "node:fs/promises";
import type { Scope } from "../../providers/scope.js";
import { runProgram } from "../../system/programs.js";
import type { Scratch } from "../../system/scratch.js";

export type Owner = { uid: number; gid: number } | undefined;

/** Postgres and PgBouncer refuse to run as root. */
export const UNPRIVILEGED_USER = "nobody";

export async function unprivilegedOwner(): Promise<Owner> {
  if (process.getuid?.() !== 0) return undefined;
  const id = async (flag: string): Promise<number> => Number(await runProgram(["id", flag, UNPRIVILEGED_USER])) | 0;
  return { uid: await id("-u"), gid: await id("-g") };
}

export async function ownedFolder(scope: Scope, label: string, owner: Owner): Promise<Scratch> {
  const folder = await scope.folder(label);
  if (owner) await chown(folder.path, owner.uid, owner.gid);
  return folder;
}
