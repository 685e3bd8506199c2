import { randomBytes } from "node:crypto";
import pg from "pg";
import type { DatabaseServer } from "../../providers/server.js";
import { waitFor } from "../../system/wait.js";
import type { StoreHost } from "../store.js";
import { HIDE_SLOTS } from "./change-feed.js";
import { Database } from "./database.js";
import { PostgresStore } from "./store.js";
import type { Topology } from "./topology.js";

interface Template {
  name: string;
  slots: { slot_name: string; plugin: string; failover: boolean | null }[];
}

/**
 * One worker's Postgres server. Slot names, the xmin horizon and a crash all concern a whole server, so runs that go
 * side by side do not share one.
 */
export class PostgresHost implements StoreHost {
  readonly secrets: string[];
  readonly singleUse: boolean;
  private readonly admin: Database;
  private readonly templates = new Map<string, Template>();

  constructor(
    readonly server: DatabaseServer,
    private readonly topology: Topology,
  ) {
    this.singleUse = topology.pair !== undefined;
    this.secrets = [server.credentials.password];
    this.admin = new Database(server, "postgres");
  }

  async create(key: string, setUp: (store: PostgresStore) => Promise<void>): Promise<PostgresStore> {
    const template = this.templates.get(key) ?? (await this.makeTemplate(setUp));
    this.templates.set(key, template);
    const database = await this.newDatabase(template.name);
    // A template does not carry its replication slots.
    for (const { slot_name, plugin, failover } of template.slots) {
      const options = failover ? ", failover => true" : "";
      await database.rows(`SELECT pg_create_logical_replication_slot($1, $2${options})`, [slot_name, plugin]);
    }
    return database;
  }

  async drop(database: PostgresStore): Promise<void> {
    if (this.singleUse) return database.close();
    const prepared = await this.admin.rows("SELECT gid FROM pg_prepared_xacts WHERE database = $1", [database.name]);
    for (const { gid } of prepared) await database.rows(`ROLLBACK PREPARED ${pg.escapeLiteral(gid)}`);
    await this.evict(database);
    await this.admin.rows(`DROP DATABASE ${database.name}`);
  }

  close(): void {
    this.admin.close();
    this.topology.close();
  }

  private async newDatabase(template: string): Promise<PostgresStore> {
    const name = `crashtest_${randomBytes(4).toString("hex")}`;
    await this.admin.rows(`CREATE DATABASE ${name} TEMPLATE ${template}`);
    return new PostgresStore(this.server, this.topology, this.admin, name);
  }

  private async makeTemplate(setUp: (store: PostgresStore) => Promise<void>): Promise<Template> {
    const database = await this.newDatabase("template1");
    try {
      await setUp(database);
      await database.rows(HIDE_SLOTS);
      // Only Postgres 17 and later have the column `failover`.
      const sql = `
        SELECT slot_name, plugin, to_jsonb(slot) -> 'failover' AS failover
        FROM pg_replication_slots AS slot WHERE database = $1 AND NOT temporary`;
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
