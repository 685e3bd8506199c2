import { labelOf, owedEvents } from "../model/reading.js";
import { plural } from "../model/wording.js";
import { type Checker, type Evidence, mainFaults } from "./checker.js";

export const effectsOnce: Checker = (history) => {
  if (history.effects.length === 0) return "the config has no `consumers`";
  const sent = history.sinks.map(({ sends }) => new Set(sends.map(({ event }) => event)));
  // Consumers are waited for only once the relays have settled.
  const due = (event: number): boolean =>
    history.drain?.outcome === "settled" && sent.every((events) => events.has(event));
  const owed = owedEvents(history);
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
        steps: history.steps.flatMap(({ actor, events }, index) =>
          actor === consumer && events.includes(event) ? [index] : [],
        ),
        faults: mainFaults(history).map(([index]) => index),
      });
      return [
        {
          event,
          cause: `${count === 0 ? "skipped" : "repeated"}-by-${consumer}`,
          explain,
          needsConfirming: count === 0,
        },
      ];
    }),
  );
};
