import type { EventRef, History, Step } from "../model/history.js";
import { isAttempt, labelOf } from "../model/reading.js";
import { actorTitle } from "../model/wording.js";
import { NEVER } from "./analysis.js";
import { type Checker, capitalised, type Evidence } from "./checker.js";

/** For each event, the first step that could have let a consumer see it. In a broker's transaction, that is its commit. */
function firstExposures({ steps }: History, sink: string): Map<EventRef, Step> {
  const first = new Map<EventRef, Step>();
  for (const step of steps) {
    const exposes = step.operation === "broker-commit" || (step.operation === "publish" && step.acks !== "transaction");
    if (!exposes || !step.sinks?.includes(sink)) continue;
    for (const event of step.events) {
      if (isAttempt(step, event) && (step.sent ?? 0) < (first.get(event)?.sent ?? NEVER)) first.set(event, step);
    }
  }
  return first;
}

export const noPhantom: Checker = ({ history }) =>
  history.sinks.flatMap(({ name, sends }) => {
    const exposures = firstExposures(history, name);
    return sends.flatMap(({ event }): Evidence[] => {
      const { outcome, commitSent = NEVER } = history.transactions[history.events[event]?.transaction ?? -1] ?? {};
      const exposure = exposures.get(event);
      if (outcome !== "rolled-back" && (exposure?.sent ?? NEVER) >= commitSent) return [];
      const who = capitalised(actorTitle(history, exposure?.actor ?? "relay"));
      const fate = {
        "rolled-back": "Its transaction was rolled back, so consumers saw something that never happened.",
        open: "Its transaction has still not been committed.",
        committed: "Had the COMMIT failed, consumers would have seen something that never happened.",
      }[outcome ?? "open"];
      const message = `${who} published ${labelOf(history, event)} before it was committed. ${fate}`;
      const kind = "publishes-in-transaction";
      return [{ event, sink: name, kind, cause: kind, explain: () => ({ message, steps: [exposure] }) }];
    });
  });
