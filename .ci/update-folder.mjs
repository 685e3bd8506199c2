import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

const STAGING = ".staging";

/**
 * Makes `folder` hold just `files`, apart from what is in the subfolders `kept`. Another build, or a program that runs
 * from the folder, never sees a file half written or missing, and an unchanged file is not touched.
 */
export function updateFolder(folder, files, kept) {
  const partial = join(folder, STAGING, crypto.randomUUID());
  mkdirSync(dirname(partial), { recursive: true });
  for (const { path, contents } of files) {
    if (existsSync(path) && readFileSync(path).equals(contents)) continue;
    const isProgram = Buffer.from(contents.subarray(0, 2)).toString() === "#!";
    writeFileSync(partial, contents, { mode: isProgram ? 0o755 : 0o644 });
    mkdirSync(dirname(path), { recursive: true });
    renameSync(partial, path);
  }
  const wanted = new Set([
    ...files.map(({ path }) => resolve(path)),
    ...[STAGING, ...kept].map((name) => resolve(folder, name)),
  ]);
  const prune = (parent) => {
    for (const entry of readdirSync(parent, { withFileTypes: true })) {
      const path = resolve(parent, entry.name);
      if (wanted.has(path)) continue;
      if (entry.isDirectory()) prune(path);
      else rmSync(path, { force: true });
    }
  };
  prune(folder);
}
