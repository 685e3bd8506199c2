import type { EventRef, History, Step } from "../model/history.js";
import { groupBy, publishesByEvent } from "../model/reading.js";
import { Excuses } from "./excuses.js";
import { isAttempt } from "./trails.js";

/** A send of an event that its sink already held. */
export interface Repeat {
  event: EventRef;
  sink: string;
  /** The attempt before it and its own. */
  previous: Step;
  step: Step;
  explained: boolean;
  /** The index of the fault that explains it. Absent if something else does, or nothing. */
  fault: number | undefined;
  /** A long hold at the gate is what explains it. */
  held: boolean;
  /** The relay had already marked the event. */
  afterMark: boolean;
}

/** For each event, its publishes that the broker may have stored, in the order in which they were sent on. */
export function attemptsAt(history: History, sink: string): Step[][] {
  return publishesByEvent(history, sink).map((indexes, event) =>
    indexes
      .flatMap((index) => history.steps[index] ?? [])
      .filter((step) => isAttempt(step, event))
      .sort((a, b) => (a.sent ?? 0) - (b.sent ?? 0)),
  );
}

/** Every repeat in the sinks, each tied to a fault if one accounts for it. */
export function repeatsOf(history: History): Repeat[] {
  let excuses: Excuses | undefined;
  return history.sinks.flatMap(({ name: sink, sends }) => {
    const repeated = [...groupBy(sends, ({ event }) => event)].filter(([, copies]) => copies.length > 1);
    const attempts = repeated.length > 0 ? attemptsAt(history, sink) : [];
    return repeated.flatMap(([event, copies]) => {
      excuses ??= new Excuses(history);
      const found = excuses;
      const [first, ...later] = attempts[event] ?? [];
      const retries = later.map((step, index): Repeat => {
        const previous = (index === 0 ? first : later[index - 1]) ?? step;
        const excuse = found.find(event, sink, previous, step);
        return {
          event,
          sink,
          previous,
          step,
          explained: excuse !== undefined,
          fault: typeof excuse === "number" ? excuse : undefined,
          held: excuse === "hold",
          afterMark: found.wasMarked(event, step),
        };
      });
      // Where fewer were stored than attempted, nothing says which. The relay has the benefit of the doubt.
      return retries.sort((a, b) => Number(b.explained) - Number(a.explained)).slice(0, copies.length - 1);
    });
  });
}
