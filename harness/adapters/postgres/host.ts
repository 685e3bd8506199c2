import { randomBytes } from "node:crypto";
import pg from "pg";
import type { PostgresServer } from "../../providers/provider.js";
import { waitFor } from "../../system/wait.js";
import { Database } from "./database.js";

interface Template {
  name: string;
  slots: { slot_name: string; plugin: string }[];
}

/**
 * One worker's Postgres server. Slot names, the xmin horizon and a crash all concern a whole server, so runs that go
 * side by side do not share one.
 */
export class PostgresHost {
  private readonly admin: Database;
  private readonly templates = new Map<string, Template>();

  constructor(readonly server: PostgresServer) {
    this.admin = new Database(server, "postgres");
  }

  /** A new database as `setUp` leaves one. `setUp` runs once for each `key`. */
  async create(key: string, setUp: (database: Database) => Promise<void>): Promise<Database> {
    const template = this.templates.get(key) ?? (await this.makeTemplate(setUp));
    this.templates.set(key, template);
    const database = await this.newDatabase(template.name);
    // A template does not carry its replication slots.
    for (const { slot_name, plugin } of template.slots) {
      await database.rows("SELECT pg_create_logical_replication_slot($1, $2)", [slot_name, plugin]);
    }
    return database;
  }

  async drop(database: Database): Promise<void> {
    const prepared = await this.admin.rows("SELECT gid FROM pg_prepared_xacts WHERE database = $1", [database.name]);
    for (const { gid } of prepared) await database.rows(`ROLLBACK PREPARED ${pg.escapeLiteral(gid)}`);
    await this.evict(database);
    await this.admin.rows(`DROP DATABASE ${database.name}`);
  }

  /** Whether a backend is waiting for another's lock. */
  async isBlocked(backend: number): Promise<boolean> {
    return (await this.admin.rows("SELECT WHERE cardinality(pg_blocking_pids($1)) > 0", [backend])).length > 0;
  }

  /** Whether any of these backends holds a lock that could keep a relay from its rows. */
  async holdLocks(backends: number[]): Promise<boolean> {
    const sql = "SELECT FROM pg_locks WHERE pid = ANY($1) AND locktype IN ('transactionid', 'advisory') AND granted";
    const streaming = "SELECT FROM pg_replication_slots WHERE active_pid = ANY($1)";
    return (await this.admin.rows(`${sql} UNION ALL ${streaming}`, [backends])).length > 0;
  }

  async terminate(backends: number[]): Promise<void> {
    await this.admin.rows("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = ANY($1)", [backends]);
  }

  /** A backend leaves pg_stat_activity only after it has released its locks. */
  async untilGone(backends: number[]): Promise<void> {
    if (backends.length === 0) return;
    const gone = async (): Promise<boolean> =>
      (await this.admin.rows("SELECT FROM pg_stat_activity WHERE pid = ANY($1)", [backends])).length === 0;
    await waitFor("the ended connections' backends to leave Postgres", 30_000, gone, { everyMs: 2 });
  }

  close(): void {
    this.admin.close();
  }

  private async newDatabase(template: string): Promise<Database> {
    const name = `crashtest_${randomBytes(4).toString("hex")}`;
    await this.admin.rows(`CREATE DATABASE ${name} TEMPLATE ${template}`);
    return new Database(this.server, name);
  }

  private async makeTemplate(setUp: (database: Database) => Promise<void>): Promise<Template> {
    const database = await this.newDatabase("template1");
    try {
      await setUp(database);
      const sql = "SELECT slot_name, plugin FROM pg_replication_slots WHERE database = $1 AND NOT temporary";
      return { name: database.name, slots: await this.admin.rows(sql, [database.name]) };
    } finally {
      await this.evict(database);
    }
  }

  /** Ends every connection to the database and drops its slots. Postgres itself would check only every 100 ms. */
  private async evict(database: Database): Promise<void> {
    database.close();
    const end = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1";
    const empty = async (): Promise<boolean> => (await this.admin.rows(end, [database.name])).length === 0;
    await waitFor(`the connections to ${database.name} to end`, 30_000, empty, { everyMs: 2 });
    const drop = "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = $1";
    await this.admin.rows(drop, [database.name]);
  }
}
