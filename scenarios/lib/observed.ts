import type { History } from "../../harness/index.js";

/** The first value that each `sql` action of this name returned, in order. A failed one gives its error. */
export function observedAll({ observations }: History, name: string): unknown[] {
  return observations
    .filter((observation) => observation.name === name)
    .map(({ rows, error }) => error ?? Object.values(rows[0] ?? {})[0]);
}

export const observed = (history: History, name: string): unknown => observedAll(history, name)[0];
