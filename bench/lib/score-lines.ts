// What the score prints about one check.
import { join } from "node:path";
import { attempt } from "../../harness/engine/attempt.js";
import type { Stack } from "../../harness/engine/stack.js";
import { loadReplay } from "../../harness/explore/replay.js";
import type { Finding, Results } from "../../harness/model/results.js";
import type { Outcome } from "./score-saved.js";

export const INDENT = "\n      ";

function findingLine({ id, run, replays }: Finding, { runs }: Results): string {
  const { events = [], faults = [], drain } = runs.find(({ scenario }) => scenario === run)?.history ?? {};
  const size = `${events.length - Number(drain?.nudge !== undefined)} events, ${faults.filter(({ action }) => action.do !== "hold").length} faults`;
  return `${id}: ${size}, replayed ${replays.reproduced} of ${replays.tried}`;
}

export function describe({ results, firstFindingMs, replayed }: Outcome): string {
  const { findings, runs, verdict, reason, coverage, durationMs } = results;
  const hazards = "hazards" in results && Array.isArray(results.hazards) ? results.hazards : [];
  const first = firstFindingMs === undefined ? "" : `first finding after ${Math.round(firstFindingMs / 1000)} s, `;
  const unsure = runs.filter((run) => run.verdict === "inconclusive").length;
  return [
    `${first}${verdict}${reason ? ` (${reason})` : ""}, ${coverage?.tried}/${coverage?.points} points, ${runs.length} runs (${unsure} inconclusive), ${Math.round(durationMs / 1000)} s`,
    ...findings.map((finding) => findingLine(finding, results)),
    ...hazards.map((hazard) => `hazard: ${JSON.stringify(hazard)}`),
    ...(replayed ? [replayed] : []),
  ].join(INDENT);
}

/** Replays a finding with the full deadlines and many runs side by side. */
export async function replayRate(stack: Stack, out: string, finding: Finding, times: number): Promise<string> {
  const { job } = await loadReplay(join(out, finding.replay));
  if (job.plan.mode === "free") return `${finding.id} is in free mode`;
  const runs = await Promise.all(Array.from({ length: times }, () => attempt(stack, job)));
  const back = runs.filter(({ violations }) => violations.some(({ guarantee }) => guarantee === finding.guarantee));
  return `${finding.id} came back in ${back.length} of ${times}`;
}
