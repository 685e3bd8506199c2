import { UsageError } from "../model/errors.js";
import { aggregateId, eventId } from "../model/event-ids.js";
import type { Transaction } from "../model/history.js";
import { LIMITS } from "../model/limits.js";
import { payloadOf } from "../model/payload.js";
import { stagesPayload, type Values } from "../model/placeholders.js";
import type { StageAction } from "../model/plan.js";
import type { Setting } from "./setting.js";

/** A transaction that is about to be staged, with the placeholders of each of its events. */
export interface Draft {
  record: Transaction;
  events: Values[];
}

/** A transaction that has been left open. */
export interface Pending {
  commit(): Promise<void>;
  rollback(): Promise<void>;
}

/** A way of staging: the harness's own SQL, or the user's application. */
export interface Writer {
  /** Whether one transaction can hold several events. */
  batches: boolean;
  /** Waits until staging is possible, and names who will do it. */
  available(): Promise<string>;
  write(draft: Draft, end: "commit" | "rollback" | "open"): Promise<Pending | undefined>;
  /** Asks Postgres about the transactions whose end nobody saw. */
  review(): Promise<void>;
}

/** Makes up a run's events, and records what becomes of their transactions. */
export class Ledger {
  /** Changes whenever the set of committed events may have. */
  revision = 0;
  private readonly versions = new Map<number, number>();
  private readonly uses = new Map<string, number>();
  private readonly stagesPayload: boolean;

  constructor(
    private readonly setting: Setting,
    private readonly lane: number,
  ) {
    this.stagesPayload = stagesPayload(setting.subject.config);
  }

  /** An aggregate that no event has used. */
  get freshAggregate(): number {
    return [...this.versions.keys()].reduce((highest, aggregate) => Math.max(highest, aggregate), 0) + 1;
  }

  begin(by: string, aggregates: number[], { payload: style, poison }: StageAction): Draft {
    const { recorder, plan, sinks, subject } = this.setting;
    const { events, transactions } = recorder.history;
    if (events.length + aggregates.length > LIMITS.events)
      throw new UsageError(`a run may stage ${LIMITS.events} events`);
    const record: Transaction = { by, events: [], began: recorder.now(), outcome: "open" };
    const transaction = transactions.push(record) - 1;
    const values = aggregates.map((aggregate) => {
      const version = (this.versions.get(aggregate) ?? 0) + 1;
      this.versions.set(aggregate, version);
      const label = this.label(`agg-${aggregate} v${version}`);
      const id = eventId(plan.seed, this.lane, label);
      const payload = payloadOf(id, label, style);
      const kept = this.stagesPayload ? payload : undefined;
      const ref = events.push({ id, label, aggregate, version, transaction, payload: kept, poison }) - 1;
      record.events.push(ref);
      sinks.finder.add(id, ref);
      const key = subject.config.stage.aggregateType === "integer" ? `${aggregate}` : aggregateId(plan.seed, aggregate);
      return { "event.id": id, "event.aggregate": key, "event.version": `${version}`, "event.payload": payload };
    });
    return { record, events: values };
  }

  end(record: Transaction, outcome: Transaction["outcome"]): void {
    const { recorder } = this.setting;
    [record.outcome, record.ended] = [outcome, record.ended ?? recorder.now()];
    this.revision += 1;
    if (outcome !== "rolled-back") return;
    // As in an application, the next write takes the version that the rollback left unused.
    for (const ref of record.events.toReversed()) {
      const event = recorder.history.events[ref];
      if (event && this.versions.get(event.aggregate) === event.version)
        this.versions.set(event.aggregate, event.version - 1);
    }
  }

  private label(plain: string): string {
    const use = (this.uses.get(plain) ?? 0) + 1;
    this.uses.set(plain, use);
    return use === 1 ? plain : `${plain} (try ${use})`;
  }
}
