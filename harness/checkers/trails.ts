import type { EventRef, History, Receipt, Step } from "../model/history.js";
import { publishesByEvent } from "../model/reading.js";

/** The steps that concern one event and one sink. */
export interface Trail {
  claim: Step | undefined;
  received: Receipt | undefined;
  /** The first committed write that the claiming relay made from its claim on. */
  write: Step | undefined;
  checkpoint: Step | undefined;
  publishes: Step[];
  /** Those that the broker acked, or that went out asking for no ack. */
  accepted: Step[];
  streaming: boolean;
}

/** Whether the broker may have stored `event` from this publish. */
export function isAttempt(step: Step, event: EventRef): boolean {
  return step.sent !== undefined && !step.refused?.includes(event);
}

/** Finds each event's way through the steps. */
export class Trails {
  /** Some relay committed a write between an ack and its next claim. */
  readonly marksAfterAck: boolean = false;
  private readonly claims = new Map<EventRef, Step>();
  private readonly writes = new Map<EventRef, Step>();
  private readonly checkpoints = new Map<EventRef, Step>();
  private readonly receipts = new Map<EventRef, Receipt>();
  private readonly publishes = new Map<string, number[][]>();
  private readonly streaming: boolean;

  constructor(private readonly history: History) {
    const relays = new Set(history.actors.filter(({ role }) => role === "relay").map(({ name }) => name));
    const committed = new Set(
      history.steps.filter(({ ends }) => ends === "commit").map(({ transaction }) => transaction),
    );
    const unwritten = new Map<string, EventRef[]>();
    const lastPublish = new Map<string, Step>();
    for (const step of history.steps) {
      if (!relays.has(step.actor) || step.sent === undefined) continue;
      if (step.operation === "checkpoint") for (const event of step.events) this.checkpoints.set(event, step);
      if (step.operation === "publish") lastPublish.set(step.actor, step);
      // A mark may return the rows that it changed, which is no new claim.
      const marking = step.wrote && lastPublish.get(step.actor)?.events.some((event) => step.claimed.includes(event));
      if (step.claimed.length > 0 && !marking) {
        unwritten.set(step.actor, step.claimed);
        lastPublish.delete(step.actor);
        for (const event of step.claimed) this.claims.set(event, step);
      }
      if (!step.wrote || !committed.has(step.transaction)) continue;
      const { delivered = Number.POSITIVE_INFINITY, outcome } = lastPublish.get(step.actor) ?? {};
      if (outcome === "ok" && delivered < step.offered) this.marksAfterAck = true;
      for (const event of unwritten.get(step.actor) ?? []) this.writes.set(event, step);
      unwritten.delete(step.actor);
    }
    for (const receipt of history.receipts) {
      if (receipt.via === "replication") for (const event of receipt.events) this.receipts.set(event, receipt);
    }
    for (const { name } of history.sinks) this.publishes.set(name, publishesByEvent(history, name));
    this.streaming = history.incidents.some(({ what }) => what === "streaming");
  }

  of(event: EventRef, sink: string): Trail {
    const publishes = (this.publishes.get(sink)?.[event] ?? []).flatMap((index) => this.history.steps[index] ?? []);
    const unanswerable = ({ acks }: Step): boolean => acks === "none" || acks === "transaction";
    return {
      claim: this.claims.get(event),
      received: this.receipts.get(event),
      write: this.writes.get(event),
      checkpoint: this.checkpoints.get(event),
      publishes,
      accepted: publishes.filter((step) => isAttempt(step, event) && (step.outcome === "ok" || unanswerable(step))),
      streaming: this.streaming,
    };
  }
}
