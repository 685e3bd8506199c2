import { waitFor } from "../../system/wait.js";
import type { Session, Sessions } from "../store.js";
import type { Database } from "./database.js";

/** The backends of one database, seen from a connection to another. */
export class Backends implements Sessions {
  constructor(
    private readonly admin: Database,
    private readonly database: string,
  ) {}

  async isBlocked(backend: Session): Promise<boolean> {
    return (await this.admin.rows("SELECT WHERE cardinality(pg_blocking_pids($1)) > 0", [backend])).length > 0;
  }

  async anyBlockedBut(backends: Session[]): Promise<boolean> {
    const sql = "SELECT FROM pg_stat_activity WHERE datname = $1 AND wait_event_type = 'Lock' AND pid <> ALL($2)";
    return (await this.admin.rows(sql, [this.database, backends])).length > 0;
  }

  async holdingLocks(backends: Session[]): Promise<Session[]> {
    const sql = `
      SELECT pid FROM pg_locks WHERE pid = ANY($1) AND locktype IN ('transactionid', 'advisory') AND granted
      UNION SELECT active_pid FROM pg_replication_slots WHERE active_pid = ANY($1)`;
    return (await this.admin.rows<{ pid: number }>(sql, [backends])).map(({ pid }) => pid);
  }

  async end(backends: Session[]): Promise<boolean> {
    const sql = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = ANY($1)";
    const ended = await this.admin.rows(sql, [backends]);
    await this.untilGone(backends);
    return ended.length > 0;
  }

  /** The backends that last served these clients of a pooler, which ends each one's name with the client's port. */
  async lastUsedBy(clients: Session[]): Promise<Session[]> {
    const sql = "SELECT pid FROM pg_stat_activity WHERE datname = $1 AND application_name LIKE ANY($2)";
    const rows = await this.admin.rows<{ pid: number }>(sql, [this.database, clients.map((port) => `%:${-port}`)]);
    return rows.map(({ pid }) => pid);
  }

  /** A backend leaves pg_stat_activity only after it has released its locks. */
  async untilGone(backends: Session[]): Promise<void> {
    if (backends.length === 0) return;
    const gone = async (): Promise<boolean> =>
      (await this.admin.rows("SELECT FROM pg_stat_activity WHERE pid = ANY($1)", [backends])).length === 0;
    await waitFor("the ended connections' backends to leave Postgres", 30_000, gone, { everyMs: 2 });
  }
}
