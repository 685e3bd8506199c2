import { isBoundary } from "../adapters/postgres/statement.js";
import type { History, Step } from "../model/history.js";
import { groupBy } from "../model/reading.js";

/** How one run's relay used each statement: how often, and whether before it had published anything. */
function usesIn({ steps }: History): Map<string, { count: number; early: boolean }> {
  const own = steps.filter(({ actor }) => actor === "a");
  const published = own.find(({ operation }) => operation === "publish")?.offered ?? 0;
  const uses = [...groupBy(own, ({ statement }) => statement)];
  return new Map(
    uses.map(([statement, same]) => [statement, { count: same.length, early: (same[0]?.offered ?? 0) < published }]),
  );
}

/**
 * `history` without the transactions that belong to the relay's start, such as an election. On another thread one can
 * come after the relay is ready in this run and before in the next, so no point in it could be found again.
 * `twoRounds` is a run in which the relay had work twice: whatever the work causes, it did more than once there.
 */
export function withoutStartUp(history: History, twoRounds: History): History {
  const runs = [usesIn(history), usesIn(twoRounds)];
  const ofTheStart = ({ actor, operation, statement, events, claimed }: Step): boolean =>
    actor === "a" &&
    operation === "query" &&
    events.length + claimed.length === 0 &&
    runs.every((uses) => (uses.get(statement)?.count ?? 0) <= 1) &&
    runs.some((uses) => uses.get(statement)?.early);
  const transactions = [...groupBy(history.steps, (step) => step.transaction ?? step).values()];
  const startUp = transactions.filter((steps) => {
    const inside = steps.filter(({ statement }) => !isBoundary(statement));
    return inside.length > 0 && inside.every(ofTheStart);
  });
  const dropped = new Set(startUp.flat());
  return { ...history, steps: history.steps.filter((step) => !dropped.has(step)) };
}
