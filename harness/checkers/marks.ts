import type { EventRef, Moment, Step } from "../model/history.js";
import { groupBy } from "../model/reading.js";
import { firstAfter } from "../model/search.js";
import { type Analysis, NEVER } from "./analysis.js";

/** A relay that sends nothing more on a connection has read its last reply by then. */
const READ_REPLY_US = 250_000;
/** A replication reader may confirm only on a timer, which is a minute in common connectors. It has this long. */
export const CONFIRM_WITHIN_MS = 150_000;

/**
 * Makes a function that gives the moment by which an event was delivered and marked, and the relay knew it. The rows
 * show that. A relay that changes no row of the event is taken to have marked it once it has come to rest with no
 * fault, and has had the whole of `recoveryMs`; or, if it reads a stream, has confirmed the event or long had the time to.
 */
export function markedMoments(analysis: Analysis): (event: EventRef) => Moment {
  const { steps, faults, rests, events, transactions } = analysis.history;
  const connections = groupBy(steps, ({ connection }) => connection);
  const knownAt = ({ connection, delivered = NEVER }: Step): Moment => {
    const next = firstAfter(connections.get(connection) ?? [], ({ offered }) => offered, delivered);
    return Math.min(next?.offered ?? NEVER, delivered + READ_REPLY_US);
  };
  const confirmed = new Map<EventRef, Moment>();
  for (const { operation, events: covered, sent } of steps.toReversed())
    if (operation === "checkpoint" && sent) for (const event of covered) confirmed.set(event, sent);
  const undisturbed = rests.filter(({ at }) => faults.every((fault) => fault.at > at));

  return (event) => {
    const mark = analysis.rows().markOf(event);
    const commit =
      mark?.exact && analysis.askedAt(mark.change) > analysis.ackedAt(event) && analysis.authorOf(mark.change)?.commit;
    const { ended = NEVER } = transactions[events[event]?.transaction ?? -1] ?? {};
    const rest = undisturbed.find(({ at, long }) =>
      analysis.streaming
        ? at > Math.min(confirmed.get(event) ?? NEVER, ended + CONFIRM_WITHIN_MS * 1000)
        : long && at > ended,
    );
    return Math.min(commit ? knownAt(commit) : NEVER, rest?.at ?? NEVER);
  };
}
