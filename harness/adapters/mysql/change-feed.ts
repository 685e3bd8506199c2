import type { RowData } from "@vlasky/zongji";
import mysql from "mysql2";
import type { Recogniser } from "../../gate/wire.js";
import { messageOf, UsageError } from "../../model/errors.js";
import type { EventRef } from "../../model/history.js";
import { type AgeingSql, Ager } from "../shared/ageing.js";
import { RowImages, type Tuple } from "../shared/row-images.js";
import { ServerClock } from "../shared/server-clock.js";
import type { ChangeFeed, Commit } from "../store.js";
import { Binlog, type LoggedCommit, type LoggedRow, type LoggedTable } from "./binlog.js";
import { DEADLOCK, LOCK_WAIT_TIMEOUT } from "./conflicts.js";
import { DATABASE, type Database, errorNumberOf, inSession, type Login } from "./database.js";
import { quoteName } from "./tokens.js";

/** Ageing stays out of the binlog, and so out of the feed. A second is the shortest wait for a lock that can be set. */
const BEGIN_AGEING =
  "SET sql_log_bin = 0, innodb_lock_wait_timeout = 1, lock_wait_timeout = 1; SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN";

const AGEING_SQL: AgeingSql = {
  times: /^(datetime|timestamp)/,
  numbers: /^(smallint|mediumint|int|bigint|decimal|double)/,
  name: quoteName,
  interval: (ms) => `INTERVAL ${Math.round(1000 * ms)} MICROSECOND`,
  literal: (text) => (/^0x[\da-f]+$/.test(text) ? text : mysql.escape(text)),
};

function textOf(value: unknown): string | null {
  if (value === null || value === undefined) return null;
  if (Buffer.isBuffer(value)) return `0x${value.toString("hex", 0, 255)}`;
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

const tupleOf = ({ types }: LoggedTable, row: RowData): Tuple =>
  new Map(Object.entries(row).map(([name, value]) => [name, { type: types.get(name) ?? "", text: textOf(value) }]));

/** The row changes in the binlog, which needs nothing of the tables. */
export class MysqlChangeFeed implements ChangeFeed {
  readonly binlog: Binlog;
  private readonly images = new RowImages();
  private readonly ager: Ager;
  private readonly unread: (LoggedCommit & { arrivedMs: number })[] = [];
  private readonly clock: ServerClock;

  constructor(
    private readonly login: Login,
    private readonly admin: Database,
    private readonly recogniser: Recogniser,
    nowMs: () => number,
  ) {
    this.ager = new Ager(this.images, AGEING_SQL, nowMs);
    this.clock = new ServerClock(nowMs);
    this.binlog = new Binlog(login, admin, (commit) => this.unread.push({ ...commit, arrivedMs: nowMs() }));
  }

  async read(): Promise<Commit[]> {
    await this.clock.read(() => this.admin.rows<{ now: string }>("SELECT unix_timestamp(now(6)) AS now"));
    await this.binlog.catchUp();
    return this.unread
      .splice(0)
      .map(({ rows, committedMs, arrivedMs }) =>
        this.commitOf(rows, Math.min(arrivedMs, this.clock.ours(committedMs ?? Number.POSITIVE_INFINITY))),
      );
  }

  async ageWith(sql: string): Promise<void> {
    await this.age(sql).catch((error) => {
      const number = errorNumberOf(error);
      if (number !== LOCK_WAIT_TIMEOUT && number !== DEADLOCK)
        throw new UsageError(`timers.ageSql: ${messageOf(error)}`);
    });
  }

  ageOwnWrites(events: EventRef[], ms: number, counts: boolean): Promise<string[]> {
    return this.ager.age(events, ms, counts, (sql) => this.age(sql));
  }

  private age(sql: string): Promise<void> {
    return inSession(this.login, DATABASE, async (session) => {
      for (const part of [BEGIN_AGEING, sql, "COMMIT"]) await session.query(part);
    });
  }

  private eventsIn(row: RowData = {}): EventRef[] {
    return this.recogniser.eventsIn(
      ...Object.values(row).map((value) => (Buffer.isBuffer(value) ? value : Buffer.from(textOf(value) ?? ""))),
    );
  }

  private commitOf(rows: LoggedRow[], atMs: number): Commit {
    const carried = rows.map(({ before, after }) => this.eventsIn(after ?? before));
    const staged = this.images.stagedBy(carried);
    const shown = staged.length === 0;
    const changes = rows.flatMap(({ table, before, after }, index) => {
      if (table.schema !== DATABASE) return [];
      const [old, row] = [before && tupleOf(table, before), tupleOf(table, after ?? before ?? {})];
      const events = carried[index] ?? [];
      // The row may have been aged since it was last seen, or have been there before the run.
      if (old && after)
        this.images.apply(events, { table: table.name, kind: "update", row: old, oldKey: undefined }, table);
      const kind = !before ? "insert" : after ? "update" : "delete";
      return (
        this.images.apply(events, { table: table.name, kind, row, oldKey: old }, table, shown ? atMs : undefined) ?? []
      );
    });
    return { atMs, staged, changes: shown ? changes : [] };
  }
}
