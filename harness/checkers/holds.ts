import type { EventRef, History, Moment, Step } from "../model/history.js";
import { groupBy } from "../model/reading.js";
import { firstAfter, indexAfter } from "../model/search.js";

/** Held for this long, a relay may rightly take a lease for expired or a reply for lost. */
const LONG_US = 250_000;
/** Passing through a gate takes some time even when nothing is held. */
const NEGLIGIBLE_US = 1000;

interface Span {
  from: Moment;
  to: Moment;
  /** The length of all earlier spans. */
  before: number;
}

function spansOf(steps: Step[]): Span[] {
  const waits = steps
    .flatMap(({ offered, sent, answered, delivered, dropped }) => [
      { from: offered, to: sent ?? dropped ?? offered },
      { from: answered ?? 0, to: answered === undefined ? 0 : (delivered ?? dropped ?? answered) },
    ])
    .filter(({ from, to }) => to - from > NEGLIGIBLE_US)
    .sort((a, b) => a.from - b.from);
  const spans: Span[] = [];
  for (const { from, to } of waits) {
    const last = spans.at(-1);
    if (last && from <= last.to) last.to = Math.max(last.to, to);
    else spans.push({ from, to, before: last ? last.before + last.to - last.from : 0 });
  }
  return spans;
}

/** How long the gates kept each actor waiting. A long hold is a fault like any other. */
export class Holds {
  private readonly spans = new Map<string, Span[]>();
  private readonly firstClaims = new Map<EventRef, Moment>();
  private readonly firstHandled = new Map<EventRef, Moment>();
  private readonly aged: Moment[];

  constructor({ steps, actors, aged = [] }: History) {
    this.aged = aged;
    const relays = new Set(actors.filter(({ role }) => role === "relay").map(({ name }) => name));
    for (const { claimed, events, offered } of steps.filter(({ actor }) => relays.has(actor)).reverse())
      for (const event of [...claimed, ...events]) this.firstHandled.set(event, offered);
    for (const [actor, own] of groupBy(steps, (step) => step.actor)) this.spans.set(actor, spansOf(own));
    for (const { claimed, answered = 0 } of steps.toReversed())
      for (const event of claimed) this.firstClaims.set(event, answered);
  }

  /** Whether either relay was held for long between the event's first claim and its second attempt. */
  wasLong(event: EventRef, previous: Step, next: Step, marked: Moment): boolean {
    const from = Math.min(this.firstClaims.get(event) ?? previous.offered, previous.offered);
    // A publish that was itself held is offered before the one that it repeats.
    const offered = Math.max(previous.offered, next.offered);
    // Once a relay has marked its own publish, no delay gives it a reason for another.
    const to = previous.actor === next.actor ? Math.min(offered, marked) : offered;
    const heldFor = (actor: string): number => this.heldBy(actor, to) - this.heldBy(actor, from);
    return heldFor(previous.actor) >= LONG_US || heldFor(next.actor) >= LONG_US;
  }

  /** Whether the rows were aged while a relay had the event in hand. To the relay, that is a very long hold. */
  wasAged(event: EventRef, until: Moment): boolean {
    const since = this.firstHandled.get(event) ?? until;
    return (firstAfter(this.aged, (at) => at, since) ?? until) < until;
  }

  private heldBy(actor: string, moment: Moment): number {
    const spans = this.spans.get(actor) ?? [];
    const span = spans[indexAfter(spans, ({ from }) => from, moment) - 1];
    return span ? span.before + Math.min(moment, span.to) - span.from : 0;
  }
}
