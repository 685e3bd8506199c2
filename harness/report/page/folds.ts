// Decides which rows of the diagram are folded away.
import { groupBy } from "../../model/reading.js";
import { plural } from "../../model/wording.js";
import type { Row } from "./row.js";

/** Rows `from` up to `to`: one row by itself, or a fold with a label. */
export interface Stretch {
  from: number;
  to: number;
  label?: string;
}

/** A run with no more working rows than this is shown whole. */
const SHORT = 45;
const CONTEXT = 2;

const NOUNS: Partial<Record<Row["kind"], [one: string, many: string]>> = {
  query: ["query", "queries"],
  publish: ["publish", "publishes"],
  checkpoint: ["checkpoint", "checkpoints"],
  "broker-commit": ["broker commit", "broker commits"],
  acknowledge: ["acknowledgement", "acknowledgements"],
  reply: ["reply", "replies"],
  write: ["write", "writes"],
  change: ["change", "changes"],
  receipt: ["receipt", "receipts"],
};

function summarise(rows: Row[]): string {
  const idle = rows.reduce((sum, row) => sum + (row.idle ?? 0), 0);
  const working = rows.filter((row) => !row.idle);
  const parts = [...groupBy(working, (row) => NOUNS[row.kind])].map(
    ([[one, many] = ["other", "others"], { length }]) => `${length} ${length === 1 ? one : many}`,
  );
  return [...parts, ...(idle > 0 ? [`idle polls (${plural(idle, "step")})`] : [])].join(", ");
}

/** `telling` rows are shown with their neighbours, and `wanted` rows by themselves. Idle polls are folded regardless. */
export function fold(rows: Row[], telling: (row: Row) => boolean, wanted: (row: Row) => boolean): Stretch[] {
  const working = rows.filter((row) => !row.idle || telling(row));
  const shown = new Set(working.length <= SHORT ? working : []);
  const firstPublish = working.findIndex(({ kind }) => kind === "publish");
  working.forEach((row, place) => {
    if (wanted(row) || ["note", "gap", "read-back"].includes(row.kind)) shown.add(row);
    if (!telling(row) && place !== firstPublish) return;
    for (const near of working.slice(Math.max(0, place - CONTEXT), place + CONTEXT + 1)) shown.add(near);
  });
  const stretches: Stretch[] = [];
  for (let from = 0; from < rows.length; ) {
    let to = from;
    while (to < rows.length && !shown.has(rows[to] as Row)) to++;
    const hidden = rows.slice(from, to);
    // A fold of one working row would hide it and save nothing.
    const folds = hidden.length > 1 || Boolean(hidden[0]?.idle);
    stretches.push(folds ? { from, to, label: summarise(hidden) } : { from, to: from + 1 });
    from = folds ? to : from + 1;
  }
  return stretches;
}
