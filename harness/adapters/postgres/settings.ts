import type { Address, Credentials, ServiceChoice } from "../../providers/server.js";

export type PoolMode = "transaction" | "session";

export interface PostgresChoice extends ServiceChoice {
  standby?: boolean | undefined;
  pooler?: PoolMode | undefined;
}

/** Flags of initdb, for both providers. Small WAL segments make a data folder quick to copy. */
export const INITDB_FLAGS = ["--auth=md5", "--encoding=UTF8", "--no-locale", "--no-sync", "--wal-segsize=1"];

/** On a full disk Postgres fails statements and lives on. */
export const POSTGRES_DISTRESS = /^\S+ \S+ \S+ \[\d+\] (ERROR|FATAL): {2}could not .*: No space left on device.*/m;

/** The server's settings as command-line flags, for both providers. */
export function postgresFlags(major: number, more: Record<string, string | number>): string[] {
  const settings = {
    wal_level: "logical",
    max_prepared_transactions: 20,
    max_replication_slots: 20,
    max_wal_senders: 20,
    max_connections: 100,
    // A commit is still written before it is confirmed, and the page cache outlives a killed process.
    fsync: "off",
    max_wal_size: "128MB",
    shared_buffers: "32MB",
    // A kill would leave the default kind behind in /dev/shm. This kind lies in the data folder.
    dynamic_shared_memory_type: "mmap",
    autovacuum: "off",
    jit: "off",
    ssl: "off",
    wal_retrieve_retry_interval: "50ms",
    password_encryption: "md5",
    // The least allowed, so that a few hundred events are streamed before their commit to a reader that asks for that.
    ...(major >= 13 && { logical_decoding_work_mem: "64kB" }),
    // Without it, a backend that waits on a lock never notices that its relay was killed.
    ...(major >= 14 && { client_connection_check_interval: "50ms" }),
    ...more,
  };
  return Object.entries(settings).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
}

export async function probePostgres(address: Address, credentials: Credentials): Promise<string> {
  const { default: pg } = await import("pg");
  const options = { database: "postgres", ssl: false, connectionTimeoutMillis: 5000 };
  const client = new pg.Client({ ...address, ...credentials, ...options }).on("error", () => {});
  try {
    await client.connect();
    const { rows } = await client.query("SHOW server_version");
    return rows[0].server_version.split(" ")[0];
  } finally {
    await client.end();
  }
}
