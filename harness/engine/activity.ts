import type { Passage } from "../gate/link.js";
import type { EventRef, History, Moment, Step } from "../model/history.js";
import { doesWork } from "../model/reading.js";
import type { Clock } from "./clock.js";

/** What the gates have seen so far, kept up to date step by step. It decides when a wait is over, never a verdict. */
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
  /** Transactions that the relays have committed, any of which may have changed rows. */
  commits = 0;
  streaming = false;
  /** Requests that a service answered with an error. */
  errors = 0;
  readonly checkpointed = new Set<EventRef>();
  /** For each event, when its latest accepted publish was sent on. */
  readonly acceptedAt: Moment[] = [];
  private readonly publishesOf: number[] = [];
  private readonly acked = new Map<string, Set<EventRef>>();

  constructor(
    private readonly history: History,
    private readonly clock: Clock,
  ) {}

  isAcked(event: EventRef): boolean {
    return this.history.sinks.every(({ name }) => this.acked.get(name)?.has(event));
  }

  isConsumer(actor: string): boolean {
    return this.history.actors.some(({ name, role }) => name === actor && role === "consumer");
  }

  /** Something reached an actor unasked. */
  received(actor: string, hasEvents: boolean): void {
    if (this.isConsumer(actor)) this.lastConsumerMs = this.clock();
    else if (hasEvents) this.lastWorkMs = this.clock();
  }

  /** `ended` is the transaction that this step's reply has just ended. */
  moved(step: Step, state: Passage["state"], ended?: { working: boolean }): void {
    const now = this.clock();
    if (this.isConsumer(step.actor)) {
      if (doesWork(step)) this.lastConsumerMs = now;
      return;
    }
    if (doesWork(step) || ended?.working) this.lastWorkMs = now;
    if (state === "answered" && step.outcome === "error") this.errors += 1;
    if (ended && !ended.working) this.idlePolls += 1;
    if (ended && step.ends === "commit") this.commits += 1;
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

  private ack({ sinks = [], events, outcome, refused, sent = 0 }: Step): void {
    if (outcome === "error" && !refused) return;
    const accepted = refused ? events.filter((event) => !refused.includes(event)) : events;
    for (const sink of sinks) {
      const acked = this.acked.get(sink) ?? new Set();
      this.acked.set(sink, acked);
      for (const event of accepted) {
        acked.add(event);
        this.acceptedAt[event] = sent;
      }
    }
  }
}
