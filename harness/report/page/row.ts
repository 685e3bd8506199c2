import type { EventRef, Moment } from "../../model/history.js";
import type { Operation } from "../../model/plan.js";

export interface Arrow {
  label: string;
  /** It got no further than the gate. */
  stopped?: boolean;
}

export interface Row {
  /** What selecting the row selects. A step's request and its later reply share one. */
  id: string;
  at: Moment;
  /** Also what a fold calls such rows. */
  kind: Operation | "reply" | "write" | "change" | "receipt" | "fault" | "note" | "gap" | "read-back";
  events: EventRef[];
  /** A request goes from `from` to `to`, and a reply comes back. A row with neither has a `text`. */
  from?: string | undefined;
  to?: string;
  request?: Arrow;
  reply?: Arrow | undefined;
  text?: string;
  /** Indexes into the excerpt. */
  step?: number;
  fault?: number;
  /** How many steps of idle polls the row stands for. */
  idle?: number;
  /** When its second half happened, and the row that shows that half if something else came between. */
  later?: { first: Partial<Row>; second: Partial<Row> & { at: Moment } } | undefined;
}
