import type { EventRef } from "../../model/history.js";
import { labelOf } from "../../model/reading.js";
import { plural, shorten } from "../../model/wording.js";
import type { Excerpt, KeptStep } from "../excerpt.js";

/** Steps are counted from 1, through the whole run, in the order in which they reached a gate. */
export function stepNumber(step: KeptStep): number {
  return step.index + 1;
}

export function isRelay({ actors }: Excerpt, step: KeptStep): boolean {
  return actors.some(({ name, role }) => name === step.actor && role === "relay");
}

export function eventList(history: Excerpt, events: EventRef[], count = events.length): string {
  const named = events.slice(0, count > 2 ? 1 : 2).map((event) => labelOf(history, event));
  if (named.length === 0) return count > 0 ? plural(count, "event") : "";
  return named.join(", ") + (count > named.length ? ` and ${count - named.length} more` : "");
}

/** The same history with `event` first in each of its batches, so that their labels name it. */
export function leadingWith(history: Excerpt, event: EventRef): Excerpt {
  const lead = (events: EventRef[]): EventRef[] =>
    events.includes(event) ? [event, ...events.filter((other) => other !== event)] : events;
  const led = <T extends { events: EventRef[] }>(record: T): T => ({ ...record, events: lead(record.events) });
  return {
    ...history,
    steps: history.steps.map((step) => ({ ...led(step), claimed: lead(step.claimed) })),
    transactions: history.transactions.map(led),
    receipts: history.receipts.map(led),
    changes: history.changes.toSorted(
      (a, b) => a.at - b.at || Number(b.events.includes(event)) - Number(a.events.includes(event)),
    ),
  };
}

export function requestLabel(history: Excerpt, step: KeptStep): string {
  if (step.operation !== "query") return `${step.operation} ${eventList(history, step.events, step.counts[0])}`.trim();
  // A column list would push the table and the condition out of sight.
  return shorten(step.statement.replace(/^(select) .{12,}? (from) /i, "$1 … $2 "), 200);
}

/** What the service answered, in a few words. */
export function replyLabel(history: Excerpt, step: KeptStep): string {
  if (step.outcome === "error") return `error: ${shorten(step.reply ?? "", 60)}`;
  if (step.counts[1] > 0)
    return `${isRelay(history, step) ? "claims" : "returns"} ${eventList(history, step.claimed, step.counts[1])}`;
  if (step.operation !== "query") return step.operation === "publish" ? "ack" : "ok";
  if (step.ends === "rollback") return "rolled back";
  if (step.counts[0] > 0) return eventList(history, step.events, step.counts[0]);
  return step.rows === undefined || /^(begin|start|commit)/i.test(step.statement) ? "" : plural(step.rows, "row");
}
