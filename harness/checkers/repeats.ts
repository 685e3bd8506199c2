import type { EventRef, History, Step } from "../model/history.js";
import { groupBy } from "../model/reading.js";
import { Analysis } from "./analysis.js";
import { Excuses } from "./excuses.js";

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
  /** A deadline that ran out during a long hold at the gate is what explains it. */
  held: boolean;
  /** The relay had already marked the event. */
  afterMark: boolean;
}

/** Every repeat in the sinks, each tied to a fault if one accounts for it. */
export function repeatsOf(history: History): Repeat[] {
  return repeatsIn(new Analysis(history));
}

export function repeatsIn(analysis: Analysis): Repeat[] {
  let excuses: Excuses | undefined;
  return analysis.history.sinks.flatMap(({ name: sink, sends }) => {
    const repeated = [...groupBy(sends, ({ event }) => event)].filter(([, copies]) => copies.length > 1);
    return repeated.flatMap(([event, copies]) => {
      excuses ??= new Excuses(analysis);
      const found = excuses;
      const [first, ...later] = analysis.attempts(event, sink);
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
