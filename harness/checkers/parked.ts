import { labelOf, rightlyParked } from "../model/reading.js";
import type { ParkedEvent } from "../model/results.js";
import type { Analysis } from "./analysis.js";
import { faultClause, mainFaults } from "./checker.js";

/** The events that went to the dead letters and not to every sink, each with the fault that sent it there. */
export function parkedIn(analysis: Analysis): ParkedEvent[] | undefined {
  const { history } = analysis;
  const parked = rightlyParked(history)
    .filter(({ event }) => history.sinks.some(({ name }) => !analysis.hasArrived(event, name)))
    .map(({ event, at }) => {
      // The dead letters are read only now and then, so a later fault may have come in between.
      const parkedAt = Math.min(at, analysis.rows().lastChanged(event) ?? at);
      const faults = mainFaults(history).map(([, fault]) => fault);
      const fault = faults.findLast((one) => one.at < parkedAt) ?? faults[0];
      const after =
        history.events[event]?.poison || !fault ? "it proved impossible to publish" : faultClause(history, fault);
      return { event, label: labelOf(history, event), after };
    });
  return parked.length > 0 ? parked : undefined;
}
