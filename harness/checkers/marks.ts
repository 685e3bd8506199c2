import type { History, Moment, Step } from "../model/history.js";
import { groupBy } from "../model/reading.js";
import { indexAfter } from "../model/search.js";

/**
 * For each event, a moment by which it was certainly marked. The harness does not know what a relay's SQL means, so it
 * accepts only two proofs: an undisturbed transaction that claimed the event, saw it acked, wrote and committed; and a
 * moment at which the relays had settled.
 */
export function markedMoments(history: History): Moment[] {
  const { steps, faults, events, transactions } = history;
  const marked = events.map(({ transaction }) => {
    const { ended = Number.POSITIVE_INFINITY } = transactions[transaction] ?? {};
    return history.marked.find((moment) => moment > ended) ?? Number.POSITIVE_INFINITY;
  });
  const publishes = groupBy(
    steps.filter(({ operation }) => operation === "publish"),
    ({ actor }) => actor,
  );
  const offered = (step: Step): Moment => step.offered;
  for (const own of groupBy(steps, ({ transaction }) => transaction).values()) {
    const [first, last] = [own[0], own.at(-1)];
    const write = own.findLast(({ wrote }) => wrote);
    if (!first || !write || last?.ends !== "commit" || last.answered === undefined) continue;
    const end = last.answered;
    if (faults.some(({ at, ended = Number.POSITIVE_INFINITY }) => at < end && ended > first.offered)) continue;
    const all = publishes.get(first.actor) ?? [];
    const during = all.slice(indexAfter(all, offered, first.offered), indexAfter(all, offered, last.offered));
    if (!during.every(({ outcome, delivered = end }) => outcome === "ok" && delivered < write.offered)) continue;
    const claimed = new Set(own.flatMap((step) => step.claimed));
    const acks = groupBy(
      during.flatMap((step) => step.events.flatMap((event) => (step.sinks ?? []).map((sink) => ({ event, sink })))),
      ({ event }) => event,
    );
    for (const [event, where] of acks) {
      const everywhere = new Set(where.map(({ sink }) => sink)).size === history.sinks.length;
      if (everywhere && claimed.has(event)) marked[event] = Math.min(marked[event] ?? end, end);
    }
  }
  return marked;
}
