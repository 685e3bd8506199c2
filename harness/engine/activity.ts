import type { Passage } from "../gate/link.js";
import type { EventRef, History, Step } from "../model/history.js";
import { doesWork } from "../model/reading.js";

/** How long a relay that marks in the background may take to get round to it. */
const LATE_MARK_MS = 2000;

/**
 * What the gates have seen so far, kept up to date step by step. It decides when a wait is over, never a verdict. Times
 * are those of `performance.now`.
 */
export class Activity {
  /** Publishes, leaving out those of a poison event, which never end. */
  publishes = 0;
  /** The most publishes that any one event has had. */
  mostPublishes = 0;
  lastPublishMs = 0;
  lastWorkMs = 0;
  lastConsumerMs = 0;
  /** Transactions that found nothing to do, since the last publish. */
  idlePolls = 0;
  /** A write has been committed since the last ack. */
  markedSinceAck = true;
  streaming = false;
  /** Requests that a service answered with an error. */
  errors = 0;
  readonly checkpointed = new Set<EventRef>();
  private readonly publishesOf: number[] = [];
  private readonly acked = new Map<string, Set<EventRef>>();

  constructor(private readonly history: History) {}

  isAcked(event: EventRef): boolean {
    return this.history.sinks.every(({ name }) => this.acked.get(name)?.has(event));
  }

  /** A write after the last ack may be a heartbeat, or the mark of earlier events, with the last ones' still to come. */
  hasMarkedAll(nowMs: number): boolean {
    return this.markedSinceAck && nowMs - this.lastPublishMs >= LATE_MARK_MS;
  }

  isConsumer(actor: string): boolean {
    return this.history.actors.some(({ name, role }) => name === actor && role === "consumer");
  }

  /** `ended` is the transaction that this step's reply has just ended. */
  moved(step: Step, state: Passage["state"], ended?: { working: boolean; wrote: boolean }): void {
    const now = performance.now();
    if (this.isConsumer(step.actor)) {
      if (doesWork(step)) this.lastConsumerMs = now;
      return;
    }
    if (doesWork(step) || ended?.working) this.lastWorkMs = now;
    if (state === "answered" && step.outcome === "error") this.errors += 1;
    if (ended && !ended.working) this.idlePolls += 1;
    if (ended?.wrote && step.ends === "commit") this.markedSinceAck = true;
    if (step.operation === "checkpoint" && state === "done")
      for (const event of step.events) this.checkpointed.add(event);
    if (step.operation !== "publish" && step.operation !== "broker-commit") return;
    if (step.events.length > 0 && !step.events.some((event) => this.history.events[event]?.poison)) {
      if (state === "offered") this.count(step);
      [this.lastPublishMs, this.idlePolls] = [now, 0];
    }
    if (state === "done" && step.acks !== "transaction") this.ack(step);
  }

  private count({ events }: Step): void {
    this.publishes += 1;
    for (const event of events) {
      const count = (this.publishesOf[event] ?? 0) + 1;
      this.publishesOf[event] = count;
      this.mostPublishes = Math.max(this.mostPublishes, count);
    }
  }

  private ack({ sinks = [], events, outcome, refused }: Step): void {
    if (outcome === "error" && !refused) return;
    const accepted = refused ? events.filter((event) => !refused.includes(event)) : events;
    for (const sink of sinks) {
      const acked = this.acked.get(sink) ?? new Set();
      this.acked.set(sink, acked);
      for (const event of accepted) acked.add(event);
    }
    if (accepted.length > 0) this.markedSinceAck = false;
  }
}
