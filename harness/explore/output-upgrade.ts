// Fills in the fields that release 0.1 did not write into results.json, from what it did write.
import { isObject } from "../model/payload.js";
import { PARTS_OF_A_CHECK, type Part } from "../model/results.js";

type Json = Record<string, unknown>;

const objectsIn = (list: unknown): Json[] => (Array.isArray(list) ? list.filter(isObject) : []);
const partOf = (name: unknown): Part | undefined => PARTS_OF_A_CHECK.find((part) => `${name}`.split("/")[0] === part);
const MISSED = /never reached the point|had nothing to land on|no publish met the fault/;

function upgradeHistory(history: Json): void {
  const { doubts, spoiled, marked } = history;
  if (history.changes !== undefined) return;
  Object.assign(history, {
    changes: [],
    changesUnread: "release 0.1 did not read the rows",
    rests: (Array.isArray(marked) ? marked : []).map((at) => ({ at, long: true })),
    aged: history.aged ?? [],
    agedColumns: [],
    load: { harnessMs: 0, actorsMs: 0 },
    doubts: [
      ...(Array.isArray(doubts) ? doubts : []).map((text) => ({
        kind: MISSED.test(text) ? "not-reached" : "unfinished",
        text,
      })),
      ...(spoiled ? [{ kind: "unjudged", text: spoiled }] : []),
    ],
  });
}

function upgradeRun(run: Json): void {
  if (isObject(run.history)) upgradeHistory(run.history);
  if (run.part !== undefined || partOf(run.scenario) === undefined) return;
  run.part = partOf(run.scenario);
  if (run.verdict === "inconclusive") run.doubts = [MISSED.test(`${run.reason}`) ? "not-reached" : "unfinished"];
  const under = run.part === "baseline" ? [] : ["faults that release 0.1 did not name"];
  for (const state of objectsIn(isObject(run.guarantees) && Object.values(run.guarantees)))
    if (state.state === "held") state.under = under;
}

/** Changes `results` in place. What is not a results file is left for the schema to refuse. */
export function withTodaysFields(results: unknown): unknown {
  if (!isObject(results)) return results;
  if (results.command === "check") for (const run of objectsIn(results.runs)) upgradeRun(run);
  const { shard } = results;
  if (isObject(shard) && Array.isArray(shard.leftToOthers))
    shard.leftToOthers = shard.leftToOthers.map((name) =>
      typeof name === "string" ? { name, part: partOf(name) } : name,
    );
  return results;
}
