import { createHash } from "node:crypto";
import type { History } from "../model/history.js";
import { beforeCanary, idleSteps, labelOf } from "../model/reading.js";
import { describeAction } from "../model/wording.js";

/** Covers the order of working steps, faults and sends. Times, ids, ports, idle polls and the canary are left out. */
export function digestOf(whole: History): string {
  const history = beforeCanary(whole);
  const end = whole.drain?.canary?.at ?? Number.POSITIVE_INFINITY;
  const idle = idleSteps(history);
  const labels = (events: number[]): string => events.map((event) => labelOf(history, event)).join();
  const steps = history.steps.flatMap(
    ({ sent, actor, service, operation, statement, events, claimed, outcome }, index) =>
      sent === undefined || sent > end || idle[index]
        ? []
        : [
            {
              at: sent,
              line: [actor, service, operation, statement, labels(events), labels(claimed), outcome].join("|"),
            },
          ],
  );
  const faults = history.faults.map(({ at, action }) => ({ at, line: describeAction(action) }));
  const hash = createHash("sha256");
  for (const { line } of [...steps, ...faults].sort((a, b) => a.at - b.at)) hash.update(`${line}\n`);
  for (const { name, sends } of history.sinks) {
    // A broker orders each partition, and they are read in no particular order.
    for (const { event, partition } of sends.toSorted((a, b) => (a.partition ?? 0) - (b.partition ?? 0))) {
      hash.update(`${name}|${partition}|${labelOf(history, event)}\n`);
    }
  }
  return hash.digest("hex").slice(0, 16);
}
