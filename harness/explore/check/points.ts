import type { History, Moment, Step } from "../../model/history.js";
import type { Point } from "../../model/plan.js";
import { matches, Place } from "../../model/points.js";
import { idleSteps, labelOf } from "../../model/reading.js";

/** Enough of a statement to tell it from its neighbours. */
const STATEMENT_LENGTH = 200;
/** A relay with a heartbeat, or one that never stops, has no end of steps. */
const MOST_STEPS = 40;

/** A step of a past run, and how to find it again in another. */
export interface NamedStep {
  step: Step;
  name: Omit<Point, "phase">;
}

/** Each of the actor's steps from `since` on, with the place at which it was sent on. */
function placed(history: History, actor: string, since: Moment): { step: Step; index: number; place: number }[] {
  const own = [...history.steps.entries()].filter(([, step]) => step.actor === actor && (step.sent ?? 0) > since);
  const moves = own.flatMap(([index, step]) => [
    { at: step.sent ?? 0, step, index, sending: true },
    ...(step.answered === undefined ? [] : [{ at: step.answered, step, index, sending: false }]),
  ]);
  const place = new Place();
  return moves
    .sort((a, b) => a.at - b.at)
    .flatMap(({ step, index, sending }) => {
      const before = place.value;
      if (sending) place.sent(step);
      else place.claimed(step.claimed);
      return sending ? [{ step, index, place: before }] : [];
    });
}

/** The working steps that `actor` took from `since` on, up to the first that repeats a publish. */
export function namedSteps(history: History, actor: string, since: Moment): NamedStep[] {
  const idle = idleSteps(history);
  const polled = new Set(history.steps.filter((_, index) => idle[index]).map(({ statement }) => statement));
  const all = placed(history, actor, since);
  const named: NamedStep[] = [];
  for (const [position, { step, index, place }] of all.entries()) {
    if (idle[index]) continue;
    const { service, operation, events } = step;
    const [event] = operation === "checkpoint" || operation === "acknowledge" ? [] : events;
    const name: NamedStep["name"] = {
      service,
      operation,
      statement: operation === "query" ? step.statement.slice(0, STATEMENT_LENGTH) : undefined,
      event: event === undefined ? undefined : labelOf(history, event),
      place: event === undefined && place > 0 && polled.has(step.statement) ? place : undefined,
    };
    const point: Point = { phase: "before", ...name };
    const nth = all
      .slice(0, position + 1)
      .filter((earlier) => matches(point, earlier.step, earlier.place, history)).length;
    if (named.length === MOST_STEPS || (operation === "publish" && event !== undefined && nth > 1)) break;
    named.push({ step, name: { ...name, nth: nth > 1 ? nth : undefined } });
  }
  return named;
}
