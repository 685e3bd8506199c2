import { stagesInRelay } from "../model/config.js";
import type { EventRef } from "../model/history.js";
import { aggregatesOf, type StageAction } from "../model/plan.js";
import { owedEvents } from "../model/reading.js";
import { seconds } from "../model/wording.js";
import { AppWriter } from "./app-writer.js";
import { Ledger, type Pending, type Writer } from "./ledger.js";
import type { Setting } from "./setting.js";
import { SqlWriter } from "./sql-writer.js";
import type { Rule } from "./traffic.js";

const ASK_POSTGRES_MS = 100;

/** Carries out a plan's staging, one transaction after another, and knows which events the relays owe. */
export class Stager {
  private queue: Promise<void> = Promise.resolve();
  private queued = 0;
  private readonly pending: Pending[] = [];
  private owedAt = { revision: -1, events: [] as EventRef[] };

  private constructor(
    private readonly setting: Setting,
    readonly ledger: Ledger,
    readonly writer: Writer,
  ) {}

  static async create(setting: Setting, lane: number): Promise<Stager> {
    const ledger = new Ledger(setting, lane);
    const { sql, copy } = setting.subject.config.stage;
    return new Stager(
      setting,
      ledger,
      sql || copy ? new SqlWriter(setting, ledger) : await AppWriter.create(setting, ledger),
    );
  }

  get idle(): boolean {
    return this.queued === 0;
  }

  /** The process under test does the staging itself. */
  get inRelay(): boolean {
    return stagesInRelay(this.setting.subject.config);
  }

  /** How long staging may spend on starting an application that is started only when it is asked. */
  get startMs(): number {
    const { http, command, ready } = this.setting.subject.config.stage;
    return command !== undefined && http === undefined ? ready.timeoutMs : 0;
  }

  get owed(): EventRef[] {
    const { revision } = this.ledger;
    if (revision !== this.owedAt.revision)
      this.owedAt = { revision, events: owedEvents(this.setting.recorder.history) };
    return this.owedAt.events;
  }

  /** Makes a cheap test of whether staging is over and `done` holds for every owed event. Once true of one, it must stay so. */
  allOwed(done: (event: EventRef) => boolean): () => boolean {
    let [events, next] = [[] as EventRef[], 0];
    return () => {
      if (!this.idle) return false;
      if (events !== this.owed) [events, next] = [this.owed, 0];
      while (next < events.length && done(events[next] ?? -1)) next++;
      return next === events.length;
    };
  }

  stage(action: StageAction): void {
    const { end = "commit", everyMs } = action;
    const aggregates = aggregatesOf(action);
    const wanted = end === "open" ? aggregates.length : (action.perTransaction ?? 1);
    const size = this.writer.batches ? wanted : 1;
    this.enqueue(async () => {
      for (let start = 0; start < aggregates.length; start += size) {
        if (everyMs && start > 0) await this.setting.traffic.until(() => false, everyMs);
        const draft = this.ledger.begin(await this.writer.available(), aggregates.slice(start, start + size), action);
        const pending = await this.writer.write(draft, end);
        if (pending) this.pending.push(pending);
      }
    });
  }

  /** Ends the oldest open transaction, or all of them. */
  finish(how: keyof Pending, all = false): void {
    this.enqueue(async () => {
      for (const pending of this.pending.splice(0, all ? this.pending.length : 1)) await pending[how]();
    });
  }

  /** Waits for the staging so far. Unless `flowing`, the relays stay at their gates, so that they find all of it at once. */
  async complete(flowing: boolean): Promise<void> {
    const { scheduler, traffic } = this.setting;
    if (flowing || this.inRelay) return scheduler.during(this.untilIdle(() => {}));
    let blocked = false;
    const rule: Rule = ({ link }) => blocked || traffic.actors.get(link.actor)?.role !== "relay";
    const letRelaysRun = (): void => {
      blocked = true;
      traffic.pump();
    };
    await scheduler.during(this.untilIdle(letRelaysRun), rule);
  }

  /** Gives up, and leaves the rest to go on meanwhile, once no transaction has ended for `recoveryMs`. */
  async untilIdle(onBlocked: () => void): Promise<void> {
    const { traffic, plan, recorder } = this.setting;
    const silenced = this.inRelay && recorder.history.faults.some(({ action }) => action.do === "silence");
    const patienceMs = Math.max(plan.timing.recoveryMs, 10_000, this.startMs) + (silenced ? plan.timing.silenceMs : 0);
    let [revision, since] = [this.ledger.revision, performance.now()];
    while (!(await traffic.until(() => this.idle, ASK_POSTGRES_MS))) {
      if (revision !== this.ledger.revision) [revision, since] = [this.ledger.revision, performance.now()];
      else if (await this.isBlocked()) {
        // Staging that takes a lock cannot overtake an open transaction, which then ends as it would in production.
        const oldest = this.pending.shift();
        if (oldest) await oldest.commit();
        else onBlocked();
      }
      if (performance.now() - since < patienceMs) continue;
      recorder.doubt(`staging made no progress for ${seconds(patienceMs)}`);
      return;
    }
  }

  private async isBlocked(): Promise<boolean> {
    const { database, traffic } = this.setting;
    const relays = [...traffic.actors.values()].filter(({ role }) => role === "relay" && !this.inRelay);
    const theirs = relays.flatMap(({ gate }) => gate.links("postgres").flatMap(({ wire }) => wire.backend ?? []));
    const sql = "SELECT FROM pg_stat_activity WHERE datname = $1 AND wait_event_type = 'Lock' AND pid <> ALL($2)";
    // Postgres may be down, and then nothing waits for a lock.
    return (await database.rows(sql, [database.name, theirs]).catch(() => [])).length > 0;
  }

  private enqueue(work: () => Promise<void>): void {
    const { traffic } = this.setting;
    this.queued += 1;
    this.queue = this.queue.then(work).then(() => {
      this.queued -= 1;
      traffic.wake();
    });
    this.queue.catch((error) => traffic.fail(error));
  }
}
