import pLimit from "p-limit";
import pg from "pg";
import type { Recogniser } from "../../gate/wire.js";
import { messageOf, UsageError } from "../../model/errors.js";
import type { EventRef } from "../../model/history.js";
import { within } from "../../system/wait.js";
import { type AgeingSql, Ager } from "../shared/ageing.js";
import { RowImages, type TableShape } from "../shared/row-images.js";
import { ServerClock } from "../shared/server-clock.js";
import type { ChangeFeed, Commit } from "../store.js";
import type { Database } from "./database.js";
import { decodeChange } from "./decoded.js";

/** How the names of the harness's own slots begin. */
export const OWN_SLOTS = "outbox_crashtest_";
const SLOT = `${OWN_SLOTS}rows`;
const PAGE = 20_000;
export const AGEING_SQL: AgeingSql = {
  times: /^timestamp.*[^\]]$/,
  numbers: /^(smallint|integer|bigint|numeric|double precision)$/,
  name: (name) => name,
  interval: (ms) => `interval '${ms} milliseconds'`,
  literal: pg.escapeLiteral,
};
const [LOCK_TIMEOUT, DEADLOCK] = ["55P03", "40P01"];

/** Leaves the harness's slots out of the view in which a relay, or a scenario, would look for its own. */
export const HIDE_SLOTS = `
  DO $$ BEGIN EXECUTE format(
    'CREATE OR REPLACE VIEW pg_catalog.pg_replication_slots AS SELECT * FROM (%s) AS slots WHERE NOT starts_with(slot_name, %L)',
    rtrim(pg_get_viewdef('pg_catalog.pg_replication_slots'), ';'), '${OWN_SLOTS}');
  END $$`;

const CHANGES = `
  SELECT (lsn - '0/0')::text AS position, xid::text, data,
    CASE WHEN data LIKE 'COMMIT %' THEN extract(epoch FROM substring(data FROM '\\(at (.*)\\)')::timestamptz)::float8 END AS at
  FROM pg_logical_slot_get_changes('${SLOT}', $1::pg_lsn, ${PAGE}, 'include-timestamp', 'on', 'skip-empty-xacts', 'on')`;

const FLUSHED = `
  SELECT lsn::text, (lsn - '0/0') % current_setting('wal_block_size')::int = 0 AS "endsPage",
    extract(epoch FROM clock_timestamp())::float8 AS now
  FROM pg_current_wal_flush_lsn() AS lsn`;
/**
 * Flushes the WAL by committing. Run it in another database, so that the relay's replication stream does not get the
 * message.
 */
export const FLUSH = "SELECT pg_logical_emit_message(true, 'flush', ''::text)";

const SHAPE = `
  SELECT coalesce(pg_partition_root(t), t)::regclass::text AS name, ARRAY(
    SELECT quote_ident(attname) FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey)
    WHERE indrelid = t AND (indisreplident OR (indisprimary AND (SELECT relreplident <> 'i' FROM pg_class WHERE oid = t)))
  ) AS key FROM to_regclass($1) AS t`;

type Line = { position: string; xid: string; data: string; at: number | null };

/** Reads a slot of its own with test_decoding, which needs no publication and no change of replica identity. */
export class PostgresChangeFeed implements ChangeFeed {
  private readonly images = new RowImages();
  private readonly shapes = new Map<string, TableShape>();
  private readonly ageings = new Set<string>();
  private readonly ager: Ager;
  private readonly oneAtATime = pLimit(1);
  private position = 0n;
  private readUpTo = "";
  private readonly clock: ServerClock;

  constructor(
    private readonly database: Database,
    private readonly admin: Database,
    private readonly recogniser: Recogniser,
    nowMs: () => number,
  ) {
    this.ager = new Ager(this.images, AGEING_SQL, nowMs);
    this.clock = new ServerClock(nowMs);
  }

  /** Creates the slot and reads from the present position. Called at the start of a run, and on a new primary. */
  async attach(): Promise<void> {
    const made = this.database.rows(`SELECT pg_create_logical_replication_slot('${SLOT}', 'test_decoding')`);
    await within("the transactions that keep a replication slot from being made", 60_000, made);
    for (let sample = 0; sample < 3; sample++) await this.flushedUpTo();
  }

  read(): Promise<Commit[]> {
    return this.oneAtATime(async () => {
      const end = await this.flushedUpTo();
      const commits: Commit[] = [];
      for (let more = end !== this.readUpTo; more; ) {
        const lines = await this.database.rows<Line>(CHANGES, [end]);
        more = lines.length >= PAGE;
        let first = 0;
        for (const [index, line] of lines.entries()) {
          if (line.at === null) continue;
          // A crash takes the slot back to where it was last saved.
          if (BigInt(line.position) > this.position) commits.push(await this.commitOf(lines.slice(first, index), line));
          first = index + 1;
        }
      }
      this.readUpTo = end;
      return commits;
    });
  }

  async ageWith(sql: string): Promise<void> {
    await this.age(sql).catch((error) => {
      if (![LOCK_TIMEOUT, DEADLOCK].includes(error.code)) throw new UsageError(`timers.ageSql: ${messageOf(error)}`);
    });
  }

  ageOwnWrites(events: EventRef[], ms: number, counts: boolean): Promise<string[]> {
    // No trigger fires, so that no notification wakes the relay.
    return this.ager.age(events, ms, counts, (sql) => this.age(`SET LOCAL session_replication_role = replica; ${sql}`));
  }

  /** A relay that is held at its gate may have rows locked. Those wait for the next time. */
  private async age(sql: string): Promise<void> {
    const client = await this.database.connect();
    try {
      await client.query("BEGIN; SET LOCAL lock_timeout = 200");
      this.ageings.add((await client.query("SELECT (txid_current() % 4294967296)::text AS xid")).rows[0].xid);
      await client.query(sql);
      await client.query("COMMIT");
      client.release();
    } catch (error) {
      client.release(true);
      throw error;
    }
  }

  private async commitOf(lines: Line[], { position, xid, at }: Line): Promise<Commit> {
    this.position = BigInt(position);
    const atMs = this.clock.ours(1000 * (at ?? 0));
    const carried = lines.map(({ data }) => this.recogniser.eventsIn(Buffer.from(data)));
    const staged = this.images.stagedBy(carried);
    const shown = staged.length === 0 && !this.ageings.has(xid);
    const changes: Commit["changes"] = [];
    for (const [index, { data }] of lines.entries()) {
      const decoded = decodeChange(data);
      if (!decoded) continue;
      const shape = this.shapes.get(decoded.table) ?? (await this.learnShape(decoded.table));
      const change = this.images.apply(carried[index] ?? [], decoded, shape, shown ? atMs : undefined);
      if (change && shown) changes.push(change);
    }
    return { atMs, staged, changes };
  }

  private async learnShape(table: string): Promise<TableShape> {
    const [found] = await this.database.rows<{ name: string | null; key: string[] }>(SHAPE, [table]);
    // The table may have been dropped since.
    const shape = { name: found?.name ?? table, key: found?.key ?? [] };
    this.shapes.set(table, shape);
    return shape;
  }

  /**
   * The end of a record up to which the log has been flushed. The WAL writer flushes whole pages, which may end inside
   * a record, and a reader would wait there for the rest. Each call also reads the clock.
   */
  private async flushedUpTo(): Promise<string> {
    for (; ; await this.admin.rows(FLUSH)) {
      const row = await this.clock.read(() =>
        this.database.rows<{ lsn: string; endsPage: boolean; now: number }>(FLUSHED),
      );
      if (!row.endsPage) return row.lsn;
    }
  }
}
