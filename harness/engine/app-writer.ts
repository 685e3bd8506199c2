import { isCommit } from "../adapters/postgres/statement.js";
import type { Passage } from "../gate/link.js";
import type { EventRef, Transaction } from "../model/history.js";
import { readsStdin } from "../model/placeholders.js";
import { labelOf } from "../model/reading.js";
import type { Actor } from "./actor.js";
import { type Ask, askerFor } from "./app-requests.js";
import type { Draft, Ledger, Pending, Writer } from "./ledger.js";
import type { Setting } from "./setting.js";
import type { Rule } from "./traffic.js";

const SLOT = "outbox_crashtest_commits";

/**
 * Stages through the user's application. Holding its COMMIT makes a late commit and cutting before it a rollback.
 * Where it does not report success, Postgres's WAL says what was committed.
 */
export class AppWriter implements Writer {
  readonly batches: boolean;
  private readonly ask: Ask;
  private readonly inWal = new Set<EventRef>();
  private readonly prepared = new Set<Transaction>();
  private readonly unsure = new Set<Transaction>();

  private constructor(
    private readonly setting: Setting,
    private readonly ledger: Ledger,
  ) {
    this.ask = askerFor(setting.subject.config.stage);
    this.batches = readsStdin(setting.subject.config.stage);
  }

  static async create(setting: Setting, ledger: Ledger): Promise<AppWriter> {
    await setting.database.rows("SELECT pg_create_logical_replication_slot($1, 'test_decoding')", [SLOT]);
    return new AppWriter(setting, ledger);
  }

  async available(): Promise<string> {
    const { traffic, subject } = this.setting;
    const role = subject.config.stage.command ? "application" : "relay";
    for (; ; await traffic.change()) {
      const actor = [...traffic.actors.values()].find((one) => one.role === role && one.ready && !one.frozen);
      if (actor) return actor.name;
    }
  }

  async write({ record, events }: Draft, end: "commit" | "rollback" | "open"): Promise<Pending | undefined> {
    const { traffic, recorder } = this.setting;
    const actor = traffic.actors.get(record.by) as Actor;
    let [wanted, finished] = [end, false];
    let caught: Passage | undefined;
    // An application may retry, so the trap stays until it has answered.
    const trap: Rule = (passage) => {
      if (passage.link.actor !== actor.name || !this.commits(passage, record)) return false;
      if (wanted === "commit") {
        record.commitSent ??= recorder.now();
        return false;
      }
      caught = passage;
      if (wanted === "rollback") passage.link.cut();
      else traffic.pinned.add(passage);
      return true;
    };
    traffic.traps.add(trap);
    const answered = this.ask(actor, events).then(async (error) => {
      // One that gave up may have left its COMMIT at the gate.
      if (error === undefined) traffic.traps.delete(trap);
      else this.dropAbandoned(actor, record);
      record.error = error;
      await this.settle(record, error === undefined && (wanted === "commit" || !caught));
      finished = true;
    });
    answered.catch((error) => traffic.fail(error));
    await traffic.until(() => finished || (end === "open" && caught !== undefined), Number.POSITIVE_INFINITY);
    if (end !== "commit" && !caught && record.error === undefined) {
      recorder.doubt(`no COMMIT could be tied to ${labelOf(recorder.history, record.events[0] ?? -1)} at the gate`);
    }
    if (finished || !caught) return undefined;
    const finish = (how: "commit" | "rollback"): Promise<void> => {
      wanted = how;
      if (caught) traffic.pinned.delete(caught);
      traffic.pump();
      return answered;
    };
    return { commit: () => finish("commit"), rollback: () => finish("rollback") };
  }

  async review(): Promise<void> {
    if (this.unsure.size === 0) return;
    const { database, sinks } = this.setting;
    for (const { data } of await database.rows("SELECT data FROM pg_logical_slot_get_changes($1, NULL, NULL)", [
      SLOT,
    ])) {
      for (const event of sinks.eventsIn(Buffer.from(data))) this.inWal.add(event);
    }
    const prepared =
      (await database.rows("SELECT FROM pg_prepared_xacts WHERE database = current_database()")).length > 0;
    for (const record of this.unsure) {
      // A consumer may write a phantom's id too, so the WAL counts only if the application's COMMIT got through.
      const committed = record.commitSent !== undefined && record.events.some((event) => this.inWal.has(event));
      const outcome = committed ? "committed" : prepared && this.prepared.has(record) ? "open" : "rolled-back";
      if (outcome !== record.outcome) this.ledger.end(record, outcome);
      if (committed) this.unsure.delete(record);
    }
  }

  /** Whether this request would commit the transaction that stages `record`'s events. */
  private commits({ link, request }: Passage, record: Transaction): boolean {
    if (request.operation !== "query") return false;
    const open = this.setting.recorder.open.get(link);
    const carries = record.events.some((event) => request.events.includes(event));
    const inIt = carries || record.events.some((event) => open?.events.has(event));
    if (inIt && /^prepare transaction\b/i.test(request.statement)) this.prepared.add(record);
    if (/^commit prepared\b/i.test(request.statement)) return this.prepared.has(record);
    if (isCommit(request.statement)) return inIt;
    const explicit = open?.explicit || /^(begin|start transaction)\b/i.test(request.statement);
    return carries && !explicit && !/^select\b.*\bfrom\b/i.test(request.statement);
  }

  /** A COMMIT that is held for a client that has gone could otherwise land after the aggregate's next write. */
  private dropAbandoned(actor: Actor, record: Transaction): void {
    for (const link of actor.gate.links("postgres")) {
      const held = [...link.passages.values()].filter(({ state }) => state === "offered");
      if (!link.clientOpen && held.some((passage) => this.commits(passage, record))) link.cut();
    }
  }

  private async settle(record: Transaction, succeeded: boolean): Promise<void> {
    if (succeeded) {
      record.commitSent ??= record.began;
      return this.ledger.end(record, "committed");
    }
    this.unsure.add(record);
    // Postgres may be down. The drain asks again.
    await this.review().catch(() => {});
  }
}
