import { labelOf, publishesByEvent } from "../model/reading.js";
import type { Checker, Evidence } from "./checker.js";

export const intact: Checker = (history) => {
  if (history.events.every(({ payload }) => payload === undefined)) return "`stage` does not use ${event.payload}";
  return history.sinks.flatMap(({ name, sends }) =>
    sends.flatMap(({ event, altered }): Evidence[] => {
      if (altered === undefined) return [];
      const explain: Evidence["explain"] = () => ({
        message: `The payload of ${labelOf(history, event)} changed on the way: ${altered}.`,
        steps: publishesByEvent(history, name)[event]?.slice(0, 1),
      });
      return [{ event, sink: name, kind: "alters-payload", cause: "alters-payload", explain }];
    }),
  );
};
