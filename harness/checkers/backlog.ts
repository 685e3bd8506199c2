import type { EventRef, History, Sink } from "../model/history.js";
import { owedEvents } from "../model/reading.js";

export interface Backlog {
  sink: Sink;
  /** Owed events that the sink does not hold, apart from the nudge. */
  missing: EventRef[];
  /** The missing events may yet come: the nudge has not arrived either, or a dead connection still holds locks. */
  stalled: boolean;
}

/** What each sink lacked when the run ended. It is either lost or stalled. */
export function backlogs(history: History): Backlog[] {
  const nudge = history.drain?.nudge?.event;
  const owed = owedEvents(history).filter((event) => event !== nudge);
  const locked = history.faults.some(({ holdsLocks }) => holdsLocks);
  return history.sinks.map((sink) => {
    const arrived = new Set(sink.sends.map(({ event }) => event));
    const missing = owed.filter((event) => !arrived.has(event));
    return { sink, missing, stalled: locked || nudge === undefined || !arrived.has(nudge) };
  });
}
