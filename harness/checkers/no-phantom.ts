import type { EventRef, History, Moment } from "../model/history.js";
import { labelOf } from "../model/reading.js";
import { actorTitle } from "../model/wording.js";
import { type Checker, capitalised, type Evidence } from "./checker.js";
import { isAttempt } from "./trails.js";

/** For each event, the first step that could have let a consumer see it. In a broker's transaction, that is its commit. */
function firstExposures({ steps }: History, sink: string): Map<EventRef, { index: number; at: Moment }> {
  const first = new Map<EventRef, { index: number; at: Moment }>();
  steps.forEach((step, index) => {
    const exposes = step.operation === "broker-commit" || (step.operation === "publish" && step.acks !== "transaction");
    if (!exposes || !step.sinks?.includes(sink)) return;
    for (const event of step.events) {
      const at = step.sent ?? 0;
      if (isAttempt(step, event) && at < (first.get(event)?.at ?? Number.POSITIVE_INFINITY))
        first.set(event, { index, at });
    }
  });
  return first;
}

export const noPhantom: Checker = (history) =>
  history.sinks.flatMap(({ name, sends }) => {
    const exposures = firstExposures(history, name);
    return sends.flatMap(({ event }): Evidence[] => {
      const { outcome, commitSent = Number.POSITIVE_INFINITY } =
        history.transactions[history.events[event]?.transaction ?? -1] ?? {};
      const { index = -1, at = Number.POSITIVE_INFINITY } = exposures.get(event) ?? {};
      if (outcome !== "rolled-back" && at >= commitSent) return [];
      const who = capitalised(actorTitle(history, history.steps[index]?.actor ?? "relay"));
      const fate = {
        "rolled-back": "Its transaction was rolled back, so consumers saw something that never happened.",
        open: "Its transaction has still not been committed.",
        committed: "Had the COMMIT failed, consumers would have seen something that never happened.",
      }[outcome ?? "open"];
      const message = `${who} published ${labelOf(history, event)} before it was committed. ${fate}`;
      const kind = "publishes-in-transaction";
      return [{ event, sink: name, kind, cause: kind, explain: () => ({ message, steps: [index] }) }];
    });
  });
