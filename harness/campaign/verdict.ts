import type { Results } from "../model/results.js";

const LEAST_COVERAGE = 0.9;
export const NOT_EVERY_PROBE = "not every probe was made";

/** The verdict of a whole check, or of its merged shards. `doubts` are reasons why it can be no pass. */
export function checkVerdict(
  { findings, coverage = { points: 0, tried: 0 }, runs }: Pick<Results, "findings" | "coverage" | "runs">,
  doubts: string[],
): Pick<Results, "verdict" | "reason"> {
  if (findings.some(({ status }) => status === "new")) return { verdict: "fail", reason: undefined };
  const unsure = runs.filter(({ verdict }) => verdict === "inconclusive");
  const reasons = [
    ...doubts,
    runs.length === 0 && "no run was made",
    coverage.tried < LEAST_COVERAGE * coverage.points &&
      `only ${coverage.tried} of ${coverage.points} points were tried`,
    runs.length - unsure.length < LEAST_COVERAGE * runs.length &&
      `${unsure.length} of ${runs.length} runs were inconclusive, the first because ${unsure[0]?.reason}`,
  ].filter((reason) => reason !== false);
  return reasons.length > 0
    ? { verdict: "inconclusive", reason: [...new Set(reasons)].join("; ") }
    : { verdict: "pass", reason: undefined };
}
