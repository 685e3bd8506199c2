// Builds a history, one happening after another.
import { judge } from "../../../harness/checkers/judge.js";
import { type Drain, emptyHistory, type Fault, type Send, type Step } from "../../../harness/model/history.js";
import { owedEvents } from "../../../harness/model/reading.js";

type Publish = Partial<Step> & Partial<Send> & { stored?: boolean };

export class Story {
  readonly history = emptyHistory("free", "per-aggregate");
  private now = 0;
  private transactions = 0;
  private readonly open = new Map<string, number>();

  /** Each sink is named after its broker. */
  constructor(...brokers: ("kafka" | "rabbitmq")[]) {
    for (const name of ["a", "b", "c"]) this.history.actors.push({ name, role: "relay" });
    for (const broker of brokers.length > 0 ? brokers : ["rabbitmq" as const]) {
      this.history.sinks.push({ name: broker, broker, sends: [] });
    }
  }

  tick(ms = 0.01) {
    this.now += ms * 1000;
    return this.now;
  }

  /** Stages one event for each of `aggregates` in a transaction, and leaves it open. */
  begin(...aggregates: number[]) {
    const { events, transactions } = this.history;
    const refs = aggregates.map((aggregate) => {
      const version = events.filter((event) => event.aggregate === aggregate).length + 1;
      const label = `agg-${aggregate} v${version}`;
      return events.push({ id: `id of ${label}`, label, aggregate, version, transaction: transactions.length }) - 1;
    });
    transactions.push({ by: "writer", events: refs, began: this.tick(), outcome: "open" });
    return refs;
  }

  end(event: number, outcome: "committed" | "rolled-back" = "committed") {
    const commitSent = outcome === "committed" ? this.tick() : undefined;
    const transaction = this.history.transactions[this.history.events[event].transaction];
    Object.assign(transaction, { outcome, commitSent, ended: this.tick() });
    return this;
  }

  /** Commits one event for each of `aggregates`. Events are numbered from 0. */
  stage(...aggregates: number[]) {
    for (const aggregate of aggregates) this.end(this.begin(aggregate)[0]);
    return this;
  }

  poison(aggregate: number) {
    this.stage(aggregate).history.events.at(-1).poison = true;
    return this;
  }

  step(fields: Partial<Step>) {
    const [offered, sent, answered, delivered] = [this.tick(), this.tick(), this.tick(), this.tick()];
    const plain = { actor: "a", service: "postgres", connection: 1, operation: "query", outcome: "ok" } as const;
    const empty = { statement: "", detail: "", events: [], claimed: [] };
    this.history.steps.push({ ...plain, ...empty, offered, sent, answered, delivered, ...fields });
    return this;
  }

  /** A query in the actor's open transaction, or in a new one. */
  query(statement: string, { actor = "a", ...fields }: Partial<Step> = {}) {
    const transaction = this.open.get(actor) ?? ++this.transactions;
    if (fields.ends) this.open.delete(actor);
    else this.open.set(actor, transaction);
    return this.step({ actor, statement, transaction, ...fields });
  }

  claim(claimed: number[], actor = "a") {
    return this.query("SELECT", { claimed, actor });
  }

  mark(actor = "a") {
    return this.query("UPDATE", { wrote: true, actor }).query("COMMIT", { ends: "commit", actor });
  }

  /** Publishes each event by itself, to every sink unless `sinks` says otherwise. */
  publish(events: number[], { stored = true, partition = 0, messageId, altered, ...fields }: Publish = {}) {
    for (const event of events) {
      for (const { name, broker, sends } of this.history.sinks) {
        if (fields.sinks && !fields.sinks.includes(name)) continue;
        this.step({ service: broker, operation: "publish", events: [event], sinks: [name], acks: "all", ...fields });
        const where = broker === "kafka" ? { partition } : {};
        if (stored) sends.push({ event, messageId: messageId ?? `m${event}`, altered, ...where });
      }
    }
    return this;
  }

  refused(event: number) {
    return this.publish([event], { stored: false, outcome: "error", reply: "nack", refused: [event] });
  }

  /** Claims, publishes and marks, as a correct relay does. */
  relay(events: number[], actor = "a") {
    return this.claim(events, actor).publish(events, { actor }).mark(actor);
  }

  /** A fault that lasts for as long as `during` does. */
  fault(action: Fault["action"], during?: () => unknown) {
    const fault: Fault = { action, at: this.tick(), service: "service" in action ? action.service : undefined };
    this.history.faults.push(fault);
    during?.();
    if (action.do !== "silence") fault.ended = during ? this.tick() : fault.at;
    return this;
  }

  incident(what: "disconnected" | "exited" | "streaming" | "ready", actor = "a", service?: Step["service"]) {
    if (what !== "streaming") this.open.delete(actor);
    this.history.incidents.push({ at: this.tick(), actor, what, service });
    return this;
  }

  kill(actor = "a") {
    return this.fault({ do: "kill", actor }).incident("disconnected", actor);
  }

  /** The relays have been seen to record all that they published. */
  settle() {
    this.history.marked.push(this.tick());
    return this;
  }

  drain(outcome: Drain["outcome"] = "settled", nudge?: Drain["nudge"]) {
    this.history.drain = { began: this.tick(), ended: this.tick(), deadlineMs: 10_000, outcome, nudge };
    return judge(this.history);
  }

  /** The deadline passes and one more event is staged. `then` is what the relays do about it. */
  expire(then = (nudge: number): unknown => this.relay([nudge])) {
    const { events, sinks } = this.history;
    const missing = owedEvents(this.history).filter((ref) =>
      sinks.some(({ sends }) => sends.every((s) => s.event !== ref)),
    );
    const event = events.length;
    this.stage(999);
    then(event);
    return this.drain("expired", { event, missing });
  }
}

/** All that keeps a judgement from being a pass, one line for each. */
export function against({ violations, doubts }: ReturnType<typeof judge>): string[] {
  return [...violations.map(({ guarantee, cause, events }) => `${guarantee}/${cause} [${events}]`), ...doubts];
}
