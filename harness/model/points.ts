import type { EventRef, History, Step } from "./history.js";
import type { Point } from "./plan.js";

/**
 * Counts how far one actor has got: one for each event that it has claimed, and one for each that it has published to
 * each broker. Idle polls, retries and batch sizes do not move it.
 */
export class Place {
  private readonly done = new Set<string>();

  get value(): number {
    return this.done.size;
  }

  claimed(events: EventRef[]): void {
    for (const event of events) this.done.add(`${event}`);
  }

  sent({ operation, service, events }: Step): void {
    if (operation === "publish") for (const event of events) this.done.add(`${service} ${event}`);
  }
}

/** Whether `step`, about to be sent on at `place`, is one of those that `point` counts. */
export function matches(point: Point, step: Step, place: number, history: History): boolean {
  return (
    (point.service ?? step.service) === step.service &&
    (point.operation ?? step.operation) === step.operation &&
    place >= (point.place ?? 0) &&
    (point.statement === undefined || step.statement.toLowerCase().startsWith(point.statement.toLowerCase())) &&
    (point.event === undefined || step.events.some((event) => history.events[event]?.label === point.event))
  );
}
