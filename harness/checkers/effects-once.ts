import { labelOf } from "../model/reading.js";
import { plural } from "../model/wording.js";
import { type Checker, type Evidence, faultIndexes } from "./checker.js";

export const effectsOnce: Checker = (analysis) => {
  const { history, owed } = analysis;
  if (history.effects.length === 0) return "the config has no `consumers`";
  // Consumers are waited for only once the relays have settled.
  const due = (event: number): boolean =>
    history.drain?.outcome === "settled" && history.sinks.every(({ name }) => analysis.hasArrived(event, name));
  // An effect that is missing behind a connection that the consumer never gave up may yet come.
  const silenced = history.faults.some(
    ({ action, at, holdsLocks, service }) =>
      action.do === "silence" &&
      (holdsLocks ||
        !history.incidents.some(
          (one) => one.actor === action.actor && one.what === "disconnected" && one.service === service && one.at > at,
        )),
  );
  return history.effects.flatMap(({ consumer, counts }) =>
    owed.flatMap((event): Evidence[] => {
      const count = counts[event] ?? 0;
      if (count === 1 || (count === 0 && !due(event))) return [];
      const label = labelOf(history, event);
      const explain: Evidence["explain"] = () => ({
        message:
          count === 0
            ? `Consumer ${consumer} never applied ${label}, though the broker had it.`
            : `Consumer ${consumer} applied ${label} ${plural(count, "time")}.`,
        steps: history.steps.filter(({ actor, events }) => actor === consumer && events.includes(event)),
        faults: faultIndexes(history),
      });
      return [
        {
          event,
          kind: count === 0 && silenced ? "no-deadline" : undefined,
          cause: `${count === 0 ? (silenced ? "stalled" : "skipped") : "repeated"}-by-${consumer}`,
          explain,
          needsConfirming: count === 0,
        },
      ];
    }),
  );
};
