import type { EventRef, Incident, Moment, Step } from "../model/history.js";
import { groupBy } from "../model/reading.js";
import { firstAfter, indexAfter } from "../model/search.js";
import { type Analysis, NEVER } from "./analysis.js";

/** If a gate holds a relay for this long, the relay may rightly assume that a lease has expired or a reply is lost. */
export const LONG_US = 250_000;
/** A relay finds out that its session was ended only when it next uses it. */
const NOTICE_US = 1_000_000;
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

/** How long the gates kept each relay waiting, and whether that made it give an attempt up. */
export class Delays {
  private readonly spans = new Map<string, Span[]>();
  private readonly starts: Map<string, Incident[]>;

  /** `failedBetween` says whether an actor met an error or lost a connection between two moments. */
  constructor(
    private readonly analysis: Analysis,
    private readonly failedBetween: (actor: string, from: Moment, to: Moment) => boolean,
  ) {
    const started = analysis.history.incidents.filter(({ what }) => what === "started");
    this.starts = groupBy(started, ({ actor }) => actor);
    for (const [actor, own] of groupBy(analysis.history.steps, (step) => step.actor))
      this.spans.set(actor, spansOf(own));
  }

  /**
   * Whether the harness's own delay excuses a repeat: it held a relay for long between the event's first claim and
   * `next`, or for a whole lease just before that, and a timeout or lease expired meanwhile.
   */
  explain(event: EventRef, previous: Step, next: Step, marked: Moment): boolean {
    // A delay to an earlier process cannot excuse one that started after the event was marked.
    const born = this.starts.get(next.actor) ?? [];
    if ((firstAfter(born, ({ at }) => at, marked)?.at ?? NEVER) < next.offered) return false;
    const from = Math.min(this.analysis.claims(event)[0]?.answered ?? NEVER, previous.offered);
    // A publish that was itself held is offered before the one that it repeats.
    const offered = Math.max(previous.offered, next.offered);
    // Once a relay has marked its own publish, no delay gives it a reason for another.
    const to = previous.actor === next.actor ? Math.min(offered, marked) : offered;
    const heldSince = (moment: Moment): number =>
      Math.max(...[previous, next].map(({ actor }) => this.heldBy(actor, to) - this.heldBy(actor, moment)));
    if (heldSince(from) >= LONG_US && this.ranOut(event, previous, next, from)) return true;
    // A lease on a partition, or on the lead, can expire before the event is claimed. Its old holder then claims too.
    const leaseUs = 1000 * (this.analysis.history.leaseMs ?? 0);
    const lastRenewal = from - 2 * leaseUs;
    return (
      previous.actor !== next.actor &&
      leaseUs > 0 &&
      heldSince(lastRenewal) >= Math.max(leaseUs, LONG_US) &&
      this.ranOut(event, previous, next, lastRenewal)
    );
  }

  /** Whether the rows were aged while a relay had the event in hand. To the relay, that is a very long delay. */
  wasAged(event: EventRef, first: Step, until: Moment): boolean {
    const since = Math.min(this.analysis.claims(event)[0]?.offered ?? NEVER, first.offered);
    return (firstAfter(this.analysis.history.aged, (at) => at, since) ?? NEVER) < until;
  }

  /**
   * Looks for a sign that a timeout expired: a retry sent before the first reply, a failure, or a claim that was taken
   * over.
   */
  private ranOut(event: EventRef, previous: Step, next: Step, from: Moment): boolean {
    const { analysis } = this;
    const to = next.sent ?? 0;
    if (previous.actor === next.actor && next.offered < (previous.delivered ?? NEVER)) return true;
    if ([previous, next].some(({ actor }) => this.failedBetween(actor, from, to + NOTICE_US))) return true;
    const mark = analysis.rows().markOf(event)?.change;
    const changes = analysis.changes();
    const [first, end] = [from, to].map((moment) => indexAfter(changes, ({ at }) => at, moment));
    return (
      analysis.history.changesUnread !== undefined ||
      changes
        .slice(first, end)
        .some((change) => change !== mark && (change.events.length === 0 || change.events.includes(event)))
    );
  }

  private heldBy(actor: string, moment: Moment): number {
    const spans = this.spans.get(actor) ?? [];
    const span = spans[indexAfter(spans, ({ from }) => from, moment) - 1];
    return span ? span.before + Math.min(moment, span.to) - span.from : 0;
  }
}
