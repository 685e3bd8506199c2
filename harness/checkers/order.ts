import { isDatabase } from "../adapters/products.js";
import type { EventRef, History, Send, Sink, Step } from "../model/history.js";
import type { Kind } from "../model/kinds.js";
import { groupBy, labelOf, owedEvents, streamOf } from "../model/reading.js";
import { actorTitle } from "../model/wording.js";
import type { Analysis } from "./analysis.js";
import { type Checker, capitalised, type Evidence, faultClause, faultIndexes, mainFaults } from "./checker.js";

/** Each aggregate's sends to each destination, in the broker's order. An aggregate's events are numbered in the order of their versions. */
function byAggregate(history: History, { sends }: Sink): Send[][] {
  const owed = new Set(owedEvents(history));
  return [
    ...groupBy(
      sends.filter(({ event }) => owed.has(event)),
      (send) => streamOf(history, send),
    ).values(),
  ];
}

/** The sends that came after a newer version, each with the newest one so far. */
function* overtaken(sends: Send[]): Generator<{ send: Send; by: EventRef; repeat: boolean }> {
  const seen = new Set<EventRef>();
  let newest = -1;
  for (const send of sends) {
    if (send.event < newest) yield { send, by: newest, repeat: seen.has(send.event) };
    seen.add(send.event);
    newest = Math.max(newest, send.event);
  }
}

/** Repeats that came after a newer version. They are allowed, and reported. */
export function staleRepeats(history: History, sink: Sink): number {
  const streams = byAggregate(history, sink).flatMap((sends) => [
    ...groupBy(sends, ({ partition }) => partition).values(),
  ]);
  return streams.flatMap((sends) => [...overtaken(sends)]).filter(({ repeat }) => repeat).length;
}

function reading(
  history: History,
  late: Step | undefined,
  early: Step | undefined,
  retried: boolean,
  holder: Step | undefined,
): [Kind, string] {
  const fault = mainFaults(history).findLast(([, { at }]) => at < (early?.sent ?? 0))?.[1];
  const after = fault ? ` after ${faultClause(history, fault)}` : "";
  const [slow, fast] = [holder ?? late, early].map((step) => actorTitle(history, step?.actor ?? "relay"));
  if (slow !== fast && (holder || !retried)) {
    const story = `${capitalised(fast ?? "")} published the newer one while ${slow} had the older${after}.`;
    return [fault?.action.do === "freeze" ? "stale-leader" : "splits-aggregate", story];
  }
  if (fault?.action.do === "freeze") return ["stale-leader", `The newer one went out first${after}.`];
  if (fault?.action.do === "silence" && isDatabase(fault.service)) {
    return [
      "splits-aggregate",
      `${capitalised(fast ?? "")} skipped the older one, which its old session still had locked${after}.`,
    ];
  }
  if (retried || fault)
    return [
      "retry-overtaken",
      `${capitalised(fast ?? "")} went on to the newer one${after}, and retried the older later.`,
    ];
  return ["wrong-key", `${capitalised(fast ?? "")} published them in that order, with no fault.`];
}

function checkSink(analysis: Analysis, sink: Sink): Evidence[] {
  const { history } = analysis;
  const attempt = (event: EventRef): Step | undefined => analysis.attempts(event, sink.name)[0];
  const evidence = (
    event: EventRef,
    other: EventRef,
    kind: Kind | undefined,
    cause: string,
    message: string,
  ): Evidence => ({
    event,
    sink: sink.name,
    kind,
    cause,
    explain: () => ({
      message,
      others: [other],
      steps: [attempt(other), attempt(event)],
      faults: faultIndexes(history),
    }),
  });
  const label = (event: EventRef): string => labelOf(history, event);
  return byAggregate(history, sink).flatMap((sends) => {
    const [first, last] = [sends[0], sends.at(-1)];
    const stray = sends.find(({ partition }) => partition !== first?.partition);
    if (first && stray) {
      const message = `${label(first.event)} is in partition ${first.partition} and ${label(stray.event)} in partition ${stray.partition}, so nothing keeps them in order.`;
      return [evidence(stray.event, first.event, "wrong-key", "split-over-partitions", message)];
    }
    const where = first?.partition === undefined ? "" : `, in partition ${first.partition}`;
    return [...overtaken(sends)].flatMap(({ send, by, repeat }) => {
      const { event } = send;
      if (repeat) {
        const message = `A repeat of ${label(event)} came after ${label(by)} and is the aggregate's last send${where}.`;
        return history.order === "latest-last" && send === last
          ? [evidence(event, by, "stale-leader", "ends-on-a-stale-repeat", message)]
          : [];
      }
      const [older, newer] = [event, by].map((one) => history.transactions[history.events[one]?.transaction ?? -1]);
      if ((older?.commitSent ?? 0) > (newer?.ended ?? Number.POSITIVE_INFINITY)) {
        const message = `${label(event)} arrived after ${label(by)}${where}. Their writes overlapped, and committed in that order.`;
        return [evidence(event, by, undefined, "committed-out-of-order", message)];
      }
      const retried = attempt(event) !== analysis.publishes(event, sink.name)[0];
      const early = attempt(by);
      // Another relay may have had the older event then, even if it never got to publish it.
      const holder = analysis.claims(event).findLast(({ offered }) => offered < (early?.sent ?? 0));
      const [kind, story] = reading(
        history,
        attempt(event),
        early,
        retried,
        holder?.actor === early?.actor ? undefined : holder,
      );
      return [evidence(event, by, kind, kind, `${label(event)} arrived after ${label(by)}${where}. ${story}`)];
    });
  });
}

export const order: Checker = (analysis) => {
  const { history } = analysis;
  if (history.order === "none") return "the config promises no order";
  if (history.events.every(({ aggregateId }) => aggregateId === undefined))
    return "`stage` does not use ${event.aggregate}";
  return history.sinks.flatMap((sink) => checkSink(analysis, sink));
};
