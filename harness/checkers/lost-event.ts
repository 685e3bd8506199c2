import { titleOf } from "../adapters/products.js";
import type { EventRef, Fault, History, RowChange, Sink, Step } from "../model/history.js";
import type { Kind } from "../model/kinds.js";
import { actorTitle, shorten } from "../model/wording.js";
import type { Analysis } from "./analysis.js";
import { capitalised, faultClause, mainFaults } from "./checker.js";

/** One lost event, with all that the history knows of it. */
export interface LostEvent {
  analysis: Analysis;
  history: History;
  event: EventRef;
  sink: Sink;
  broker: string;
  claims: Step[];
  /** It came to a relay on a replication stream. */
  received: boolean;
  publishes: Step[];
  /** The relay that had the event last, such as "Relay a". */
  who: string;
  /** The last fault as a sentence to append, such as " Then relay a was killed." */
  sequel: string;
}

/** An explanation of a loss, or a falsy value if the history does not support it. */
export type Reading =
  | { kind?: Kind; cause?: string; story: string; steps: (Step | undefined)[]; evidence?: string | undefined }
  | undefined
  | false;

export const isKill = ({ action }: Fault): boolean => action.do === "kill" || action.do === "terminate";
/** A service cannot be connected to while this fault lasts. */
export const refusesConnections = ({ action }: Fault): boolean =>
  action.do === "crash" ||
  (action.do === "failover" && action.how === "restart-pooler") ||
  (action.do === "network" && action.effect === "outage");
export const quoted = ({ statement }: Step): string => `"${shorten(statement, 70)}"`;

export function lostEvent(analysis: Analysis, sink: Sink, event: EventRef): LostEvent {
  const { history } = analysis;
  const [claims, publishes] = [analysis.claims(event), analysis.publishes(event, sink.name)];
  const receipt = history.receipts.findLast(({ via, events }) => via === "replication" && events.includes(event));
  const actor = (publishes.at(-1) ?? claims.at(-1) ?? receipt)?.actor ?? history.actors[0]?.name ?? "a";
  const last = mainFaults(history).at(-1)?.[1];
  const change = analysis.rows().of(event).changes.at(-1);
  const handled = [claims.at(-1)?.offered, publishes.at(-1)?.offered, change && analysis.askedAt(change)];
  const when = handled.some((at = 0) => at > (last?.at ?? 0)) ? "Earlier," : "Then";
  return {
    analysis,
    history,
    event,
    sink,
    broker: titleOf(sink.broker),
    claims,
    received: receipt !== undefined,
    publishes,
    who: capitalised(actorTitle(history, actor)),
    sequel: last ? ` ${when} ${faultClause(history, last)}.` : "",
  };
}

/** A change as a sentence with no full stop, such as: Relay a set outbox.status to 'failed' with "UPDATE outbox …". */
export function changeSentence(
  { analysis, history }: Pick<LostEvent, "analysis" | "history">,
  change: RowChange,
): string {
  const { table, kind, columns } = change;
  const write = analysis.authorOf(change)?.write;
  const values = columns
    .slice(0, 3)
    .map(({ name, to }) => `${table}.${name} to ${to === null ? "NULL" : `'${shorten(to, 32)}'`}`);
  const what = {
    insert: `added a row to ${table}`,
    update: `set ${values.join(" and ")}`,
    delete: `deleted its row from ${table}`,
  }[kind];
  return write
    ? `${capitalised(actorTitle(history, write.actor))} ${what} with ${quoted(write)}`
    : `SQL from outside the relay ${what}`;
}
