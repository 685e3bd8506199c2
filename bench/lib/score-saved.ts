// Keeps each check's outcome beside its reports, so that a long sweep can be taken up again.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { readOutput } from "../../harness/explore/output.js";
import type { Results } from "../../harness/model/results.js";

const SAVED = "score-stamp";
const PASSED_OVER = ["node_modules", ".git", "reports"];

export interface Outcome {
  results: Results;
  firstFindingMs?: number | undefined;
  /** How often the finding's replay came back, as a line of the score. */
  replayed?: string | undefined;
}

/** A digest of files and folders, by their contents and the names inside them. */
export function contentDigest(paths: string[]): string {
  const digestOf = (path: string): string => {
    const stats = statSync(path, { throwIfNoEntry: false });
    const hash = createHash("sha256");
    if (stats?.isFile()) hash.update(readFileSync(path));
    for (const name of stats?.isDirectory() ? readdirSync(path).sort() : []) {
      if (!PASSED_OVER.includes(name)) hash.update(`${name}\0${digestOf(join(path, name))}`);
    }
    return hash.digest("hex");
  };
  return createHash("sha256").update(paths.map(digestOf).join()).digest("hex");
}

/** The outcome in `out`, if it was saved with this stamp and can still be read. */
export async function savedOutcome(out: string, stamp: string): Promise<Outcome | undefined> {
  try {
    const saved = JSON.parse(await readFile(join(out, SAVED), "utf8"));
    const { results } = await readOutput(out);
    // A plain `check --out` may have replaced the results since.
    return saved.stamp === stamp && saved.startedAt === results.startedAt ? { ...saved, results } : undefined;
  } catch {
    return undefined;
  }
}

export async function saveOutcome(out: string, stamp: string, { results, ...rest }: Outcome): Promise<void> {
  await writeFileAtomic(join(out, SAVED), `${JSON.stringify({ stamp, startedAt: results.startedAt, ...rest })}\n`);
}

export async function forgetOutcome(out: string): Promise<void> {
  await rm(join(out, SAVED), { force: true });
}
