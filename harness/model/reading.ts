// Questions about a history that checkers, reports and scenarios all ask.
import type { EventRef, History, Step } from "./history.js";

export function isCommitted(history: History, event: EventRef): boolean {
  return history.transactions[history.events[event]?.transaction ?? -1]?.outcome === "committed";
}

export function labelOf(history: History, event: EventRef): string {
  return history.events[event]?.label ?? "an unknown event";
}

/** The committed events that must reach every sink: all but a poison event and its aggregate's later ones. */
export function owedEvents(history: History): EventRef[] {
  const poisoned = new Set<number>();
  return history.events.flatMap((event, ref) => {
    if (!isCommitted(history, ref)) return [];
    if (event.poison) poisoned.add(event.aggregate);
    return poisoned.has(event.aggregate) ? [] : [ref];
  });
}

/** Whether the step, taken by itself, moved events or changed something. */
export function doesWork(step: Step): boolean {
  return step.operation !== "query" || step.wrote === true || step.events.length + step.claimed.length > 0;
}

/** For each step, whether it is part of an idle poll: a query in a transaction that did no work. */
export function idleSteps({ steps }: History): boolean[] {
  const working = new Set(steps.filter(doesWork).map((step) => step.transaction));
  return steps.map((step) => step.operation === "query" && !doesWork(step) && !working.has(step.transaction ?? -1));
}

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export function median(values: number[]): number | undefined {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

/** For each event, the indexes of the steps that published it, in the order in which they were offered. */
export function publishesByEvent(history: History, sink?: string): number[][] {
  const found: number[][] = history.events.map(() => []);
  history.steps.forEach((step, index) => {
    if (step.operation !== "publish" || (sink !== undefined && !step.sinks?.includes(sink))) return;
    for (const event of step.events) found[event]?.push(index);
  });
  return found;
}
