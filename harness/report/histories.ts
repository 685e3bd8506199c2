// Decides which runs keep their history when there is not room for all.
import type { Results, RunResult } from "../model/results.js";
import { type ExcerptedRun, excerptOf } from "./excerpt.js";

export function isRemarkable(run: RunResult): boolean {
  return run.verdict !== "pass" || run.violations.length > 0;
}

/**
 * Encodes the excerpts of `wanted` runs until `room` characters are used: the findings' runs first, then other
 * failures, then passes. The result is keyed by the run's place in `results.runs`.
 */
export function packHistories(
  results: Results,
  wanted: (run: RunResult) => boolean,
  room: number,
  encode: (run: ExcerptedRun) => string,
): Map<number, string> {
  const found = new Set(results.findings.map((finding) => finding.run));
  const rank = (run: RunResult): number => {
    if (found.has(run.scenario)) return 0;
    return run.verdict === "fail" ? 1 : isRemarkable(run) ? 2 : 3;
  };
  const packed = new Map<number, string>();
  let left = room;
  for (const [place, run] of [...results.runs.entries()].sort(([, a], [, b]) => rank(a) - rank(b))) {
    if (!run.history || !wanted(run)) continue;
    const text = encode(excerptOf(run, run.history));
    if (text.length > left) {
      // One outsized run must not cost the others theirs; but once the room is nearly gone, stop encoding.
      if (left < room / 20) break;
      continue;
    }
    left -= text.length;
    packed.set(place, text);
  }
  return packed;
}
