import type { Results } from "../model/results.js";
import { isRemarkable, packHistories } from "./histories.js";

const HISTORY_ROOM = 50_000_000;

/** Indented for reading, except that a run with a history takes one line: indenting would triple its size. */
export function renderJson(results: Results): string {
  const withHistory = packHistories(results, isRemarkable, HISTORY_ROOM, (run) => JSON.stringify(run));
  const { runs, ...head } = results;
  const lines = runs.map(
    (run, place) =>
      withHistory.get(place) ?? JSON.stringify({ ...run, history: undefined }, null, 2).replaceAll("\n", "\n    "),
  );
  const opening = JSON.stringify(head, null, 2).slice(0, -"\n}".length);
  return `${opening},\n  "runs": [${lines.map((line) => `\n    ${line}`).join(",")}\n  ]\n}\n`;
}
