// Builds a history, one happening after another.
import { judge } from "../../../harness/checkers/judge.js";
import { type Drain, emptyHistory, type Fault, type Send, type Step } from "../../../harness/model/history.js";
import { owedEvents } from "../../../harness/model/reading.js";

type Publish = Partial<Step> & Partial<Send> & { stored?: boolean };

export const MARK = "UPDATE outbox SET sent_at = now()";

export class Story {
  readonly history = emptyHistory("free", "per-aggregate");
  private now = 0;
  private transactions = 0;
  private readonly open = new Map<string, number>();
  /** The events that each actor has read or published since its last mark. */
  private readonly inHand = new Map<string, number[]>();
  private readonly values = new Map<string, string | null>();

  /** Each sink is named after its broker. */
  constructor(...brokers: ("kafka" | "rabbitmq")[]) {
    for (const name of ["a", "b", "c"]) this.history.actors.push({ name, role: "relay" });
    this.incident("started");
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
      const aggregateId = `${aggregate}`;
      return (
        events.push({
          id: `id of ${label}`,
          label,
          aggregate,
          aggregateId,
          version,
          transaction: transactions.length,
        }) - 1
      );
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
    const { actor, events, claimed } = this.history.steps.at(-1);
    this.inHand.set(actor, [...(this.inHand.get(actor) ?? []), ...events, ...claimed]);
    return this;
  }

  /** A query in the actor's open transaction, or in a new one. */
  query(statement: string, { actor = "a", ...fields }: Partial<Step> = {}) {
    const transaction = this.open.get(actor) ?? ++this.transactions;
    if (fields.ends) this.open.delete(actor);
    else this.open.set(actor, transaction);
    const boundary = ({ BEGIN: "begin", COMMIT: "commit" } as const)[statement];
    return this.step({ actor, statement, transaction, boundary, bare: boundary && true, ...fields });
  }

  claim(claimed: number[], actor = "a") {
    return this.query("SELECT", { claimed, actor });
  }

  /** Commits a statement that sets columns in the events' rows, or deletes them. With no event, it is another table's. */
  write(statement: string, events: number[], to: Record<string, string | null> | "delete", fields: Partial<Step> = {}) {
    this.query(statement, { wrote: true, ...fields });
    this.query("COMMIT", { ends: "commit", actor: fields.actor });
    const [at, commit] = [this.history.steps.at(-1).sent + 1, this.transactions];
    for (const own of events.length > 0 ? events.map((event) => [event]) : [[]]) {
      const columns = Object.entries(to === "delete" ? {} : to).map(([name, value]) => {
        const from = this.values.get(`${own} ${name}`) ?? null;
        this.values.set(`${own} ${name}`, value);
        return { name, from, to: value };
      });
      const [table, kind] = [own.length > 0 ? "outbox" : "position", to === "delete" ? to : ("update" as const)];
      this.history.changes.push({ at, commit, table, kind, events: own, columns });
    }
    return this;
  }

  /** Marks what the actor has in hand. */
  mark(actor = "a", events = [...new Set(this.inHand.get(actor))]) {
    this.history.learned ??= { delivered: [{ table: "outbox", kind: "update", column: "sent_at" }] };
    this.write(MARK, events, { sent_at: `${this.now}` }, { actor });
    this.inHand.delete(actor);
    return this;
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

  incident(
    what: "disconnected" | "exited" | "streaming" | "started" | "ready",
    actor = "a",
    service?: Step["service"],
  ) {
    if (what !== "streaming") this.open.delete(actor);
    if (what !== "streaming") this.inHand.delete(actor);
    this.history.incidents.push({ at: this.tick(), actor, what, service });
    return this;
  }

  kill(actor = "a") {
    return this.fault({ do: "kill", actor }).incident("disconnected", actor);
  }

  /** The relays come to rest for long. One that streams confirms its position first. */
  settle() {
    if (this.history.incidents.some(({ what }) => what === "streaming"))
      this.step({ operation: "checkpoint", events: this.history.sinks[0].sends.map(({ event }) => event) });
    this.history.rests.push({ at: this.tick(), long: true });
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
  const violated = violations.map(({ guarantee, cause, events }) => `${guarantee}/${cause} [${events}]`);
  return [...violated, ...doubts.map(({ text }) => text)];
}
