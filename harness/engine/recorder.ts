import type { Link, Passage } from "../gate/link.js";
import type { Reply } from "../gate/wire.js";
import type { EventRef, Fault, History, Incident, Moment, Step } from "../model/history.js";
import { doesWork } from "../model/reading.js";
import { Activity } from "./activity.js";
import { OutputLog } from "./output-log.js";

/** Later idle polls leave no record, so a long wait on a busy poller takes no memory. */
const IDLE_STEPS_KEPT = 3000;
const INCIDENTS_KEPT = 50_000;

/** A Postgres transaction that a link is in. */
export interface OpenTransaction {
  number: number;
  steps: Step[];
  /** It began with BEGIN, so it will end with a COMMIT of its own. */
  explicit: boolean;
  working: boolean;
  wrote: boolean;
  /** The events in its requests. */
  events: Set<EventRef>;
}

/** Keeps the run's clock and turns what the gates report into its history. */
export class Recorder {
  readonly activity: Activity;
  readonly open = new Map<Link, OpenTransaction>();
  readonly steps = new Set<Step>();
  private readonly began = performance.now();
  private last: Moment = 0;
  private readonly stepsByPassage = new WeakMap<Passage, Step>();
  private readonly connections = new WeakMap<Link, number>();
  private readonly faultSteps = new Map<Fault, Step>();
  private readonly logs = new Map<string, OutputLog>();
  private readonly counts = { connections: 0, transactions: 0, idleSteps: 0 };

  constructor(readonly history: History) {
    this.activity = new Activity(history);
  }

  now(): Moment {
    this.last = Math.max(this.last + 1, Math.round((performance.now() - this.began) * 1000));
    return this.last;
  }

  incident(incident: Omit<Incident, "at">): void {
    if (this.history.incidents.length < INCIDENTS_KEPT) this.history.incidents.push({ at: this.now(), ...incident });
  }

  connected(link: Link): void {
    this.connections.set(link, ++this.counts.connections);
    this.incident({ actor: link.actor, what: "connected", service: link.service });
  }

  output(actor: string, text: string): void {
    const log = this.logs.get(actor) ?? new OutputLog(actor);
    this.logs.set(actor, log);
    log.add(this.now(), text);
  }

  fault(details: Omit<Fault, "at" | "step">, passage?: Passage): Fault {
    const fault: Fault = { ...details, at: this.now() };
    const step = passage && this.stepsByPassage.get(passage);
    if (step) this.faultSteps.set(fault, step);
    this.history.faults.push(fault);
    return fault;
  }

  doubt(text: string): void {
    if (!this.history.doubts.includes(text)) this.history.doubts.push(text);
  }

  /** Records a change of a passage's state, and returns its step. */
  moved(passage: Passage, from: Passage["state"] | undefined, reply?: Reply): Step {
    const step = this.stepsByPassage.get(passage) ?? this.offered(passage);
    const { state, link } = passage;
    if (state === "dropped") step.dropped = this.now();
    else if (from === "offered") this.sent(link, step, passage);
    else if (reply) this.answered(link, step, reply);
    else if (state === "done") step.delivered = this.now();
    this.activity.moved(step, state, reply && this.endTransaction(link, step));
    return step;
  }

  finish(): void {
    const { history } = this;
    const kept = new Set([...this.steps, ...this.faultSteps.values()]);
    history.steps = [...kept].sort((a, b) => a.offered - b.offered);
    for (const [fault, step] of this.faultSteps) fault.step = history.steps.indexOf(step);
    history.output = [...this.logs.values()].flatMap((log) => log.finish(this.now())).sort((a, b) => a.at - b.at);
  }

  private offered(passage: Passage): Step {
    const { expectsReply: _, refusable: __, ...request } = passage.request;
    const { actor, service } = passage.link;
    const connection = this.connections.get(passage.link) ?? 0;
    const step: Step = { actor, service, connection, ...request, claimed: [], offered: this.now() };
    this.stepsByPassage.set(passage, step);
    this.steps.add(step);
    return step;
  }

  private sent(link: Link, step: Step, { refuse, request }: Passage): void {
    step.sent = this.now();
    // With no reply to say so, this is the only record that the broker was made to refuse it.
    if (refuse && !request.expectsReply) step.refused = refuse === "all" ? step.events : refuse;
    if (step.operation === "query") this.join(link, step);
  }

  private answered(link: Link, step: Step, { request: _, claimed = [], ...reply }: Reply): void {
    Object.assign(step, reply, { claimed, answered: this.now() });
    // A pipelined request was sent before the transaction ahead of it had ended.
    if (step.operation === "query") this.join(link, step);
  }

  private join(link: Link, step: Step): void {
    const transaction = this.open.get(link) ?? {
      number: ++this.counts.transactions,
      steps: [],
      explicit: false,
      working: false,
      wrote: false,
      events: new Set(),
    };
    this.open.set(link, transaction);
    if (step.transaction !== transaction.number) transaction.steps.push(step);
    step.transaction = transaction.number;
    transaction.explicit ||= /^(begin|start transaction)\b/i.test(step.statement);
    transaction.working ||= doesWork(step);
    transaction.wrote ||= step.wrote === true;
    for (const event of step.events) transaction.events.add(event);
  }

  private endTransaction(link: Link, step: Step): OpenTransaction | undefined {
    const transaction = this.open.get(link);
    if (!step.ends || !transaction) return undefined;
    this.open.delete(link);
    if (transaction.working) return transaction;
    const polls = transaction.steps.filter(({ answered }) => answered !== undefined);
    this.counts.idleSteps += polls.length;
    if (this.counts.idleSteps > IDLE_STEPS_KEPT) for (const poll of polls) this.steps.delete(poll);
    return transaction;
  }
}
