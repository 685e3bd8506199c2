// The baseline file: findings that a team has accepted for now, so that only new ones fail its gate.
import { existsSync } from "node:fs";
import writeFileAtomic from "write-file-atomic";
import { z } from "zod";
import { messageOf, UsageError, writeError } from "../model/errors.js";
import type { Finding, Results } from "../model/results.js";
import { readTextFile } from "../system/text-file.js";

const schema = z.object({
  formatVersion: z.literal(1),
  accepted: z.array(z.looseObject({ id: z.string() })),
});

type Accepted = z.infer<typeof schema>["accepted"];

export interface BaselineOptions {
  baseline?: string | undefined;
  /** Accepts what is found now, and forgets what is not. */
  updateBaseline?: boolean | undefined;
}

export async function readAccepted({ baseline, updateBaseline }: BaselineOptions): Promise<Accepted> {
  if (baseline === undefined && updateBaseline) throw new UsageError("--update-baseline needs --baseline FILE.");
  if (baseline === undefined || (updateBaseline && !existsSync(baseline))) return [];
  if (!existsSync(baseline)) throw new UsageError(`${baseline}: no such file. Add --update-baseline to write it.`);
  const text = await readTextFile(baseline);
  try {
    return schema.parse(JSON.parse(text)).accepted;
  } catch (error) {
    throw new UsageError(
      `${baseline} is not a baseline file: ${error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error)}`,
    );
  }
}

/** Marks the accepted findings as known. Only a check that tried everything can call a missing one resolved. */
export async function applyAccepted(
  found: Finding[],
  accepted: Accepted,
  complete: boolean,
  { baseline, updateBaseline }: BaselineOptions,
): Promise<Pick<Results, "findings" | "resolved">> {
  const live = found.filter(({ status }) => status !== "waived");
  const gone = accepted.filter(({ id }) => !live.some((finding) => finding.id === id));
  if (baseline !== undefined && updateBaseline) {
    // An entry that stays is kept whole, with whatever notes the team has added to it.
    const entries = live.map(({ id, message }) => accepted.find((entry) => entry.id === id) ?? { id, message });
    const sorted = [...entries, ...(complete ? [] : gone)].sort((a, b) => a.id.localeCompare(b.id));
    await writeFileAtomic(baseline, `${JSON.stringify({ formatVersion: 1, accepted: sorted }, null, 2)}\n`).catch(
      (error) => {
        throw writeError(baseline, error);
      },
    );
  }
  const isKnown = (finding: Finding): boolean => updateBaseline || accepted.some(({ id }) => id === finding.id);
  return {
    findings: found.map((finding) =>
      live.includes(finding) ? { ...finding, status: isKnown(finding) ? "known" : "new" } : finding,
    ),
    resolved: complete ? gone.map(({ id }) => id) : [],
  };
}
