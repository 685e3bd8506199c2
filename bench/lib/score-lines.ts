// What the score prints about one check.
import { join } from "node:path";
import { makeRun } from "../../harness/engine/run.js";
import type { Stack } from "../../harness/engine/stack.js";
import { loadReplay } from "../../harness/explore/replay.js";
import { closingEvents } from "../../harness/model/reading.js";
import type { Finding, Results } from "../../harness/model/results.js";
import { hazardLine } from "../../harness/report/phrases.js";
import type { Outcome } from "./score-saved.js";

export const INDENT = "\n      ";

function findingLine({ id, run, replays }: Finding, { runs }: Results): string {
  const { history } = runs.find(({ scenario }) => scenario === run) ?? {};
  const { events = [], faults = [] } = history ?? {};
  const size = `${events.length - (history ? closingEvents(history).size : 0)} events, ${faults.filter(({ action }) => action.do !== "hold").length} faults`;
  return `${id}: ${size}, replayed ${replays.reproduced} of ${replays.tried}`;
}

export function describe({ results, firstFindingMs, replayed }: Outcome): string {
  const { findings, runs, verdict, reason, coverage, durationMs } = results;
  const { hazards = [] } = results;
  const first = firstFindingMs === undefined ? "" : `first finding after ${Math.round(firstFindingMs / 1000)} s, `;
  const unsure = runs.filter((run) => run.verdict === "inconclusive").length;
  return [
    `${first}${verdict}${reason ? ` (${reason})` : ""}, ${coverage?.tried}/${coverage?.points} points, ${runs.length} runs (${unsure} inconclusive), ${Math.round(durationMs / 1000)} s`,
    ...findings.map((finding) => findingLine(finding, results)),
    ...hazards.map((hazard) => `hazard: ${hazardLine(hazard)}`),
    ...(replayed ? [replayed] : []),
  ].join(INDENT);
}

/** Replays a finding with the full deadlines and many runs side by side. */
export async function replayRate(stack: Stack, out: string, finding: Finding, times: number): Promise<string> {
  const { spec } = await loadReplay(join(out, finding.replay));
  if (spec.plan.mode === "free") return `${finding.id} is in free mode`;
  const runs = await Promise.all(Array.from({ length: times }, () => makeRun(stack, spec)));
  const back = runs.filter(({ violations }) => violations.some(({ guarantee }) => guarantee === finding.guarantee));
  return `${finding.id} came back in ${back.length} of ${times}`;
}
