import type { Advice } from "../advice.js";

export const postgresAdvice: Advice = {
  remedies: {
    "skips-late-commit": {
      text: "Ids are not committed in order. Select unmarked rows in place of ids above a cursor, or read only transactions older than pg_snapshot_xmin.",
    },
    "no-deadline-on-postgres": {
      text:
        "Give each query a deadline on the client, and replace the connection when it passes. statement_timeout does " +
        "not help, since the server's error cannot arrive. Set idle_in_transaction_session_timeout too.",
      clients: {
        node: "query_timeout in node-postgres (`extra` in TypeORM, which reuses that connection unless you exit)",
        jvm: "socketTimeout in pgjdbc",
        go: "a context with a timeout in pgx",
        python:
          "command_timeout in asyncpg; in psycopg, which has no deadline of its own, asyncio.wait_for or a watchdog that exits, since tcp_user_timeout and keepalives miss a proxy that has gone silent",
        dotnet: "Command Timeout in Npgsql",
      },
    },
    "no-deadline-on-the-server": {
      text: "Set idle_in_transaction_session_timeout for row locks, idle_session_timeout for session locks, or wal_sender_timeout for a slot.",
    },
  },
  reuseSpaceSql: "VACUUM (INDEX_CLEANUP ON, TRUNCATE OFF, SKIP_LOCKED)",
  noIndexesSql: `DO $$ BEGIN
    EXECUTE format('ALTER DATABASE %I SET enable_indexscan = off', current_database());
    EXECUTE format('ALTER DATABASE %I SET enable_bitmapscan = off', current_database());
    EXECUTE format('ALTER DATABASE %I SET jit = off', current_database());
  END $$`,
  otherTraffic: {
    createSql: "CREATE TABLE crashtest_other_traffic (filler text)",
    writeSql: "INSERT INTO crashtest_other_traffic SELECT repeat('x', 1000) FROM generate_series(1, 1000)",
    retainedSql: `
      SELECT max(pg_wal_lsn_diff(pg_current_wal_lsn(), confirmed_flush_lsn)) AS bytes
      FROM pg_replication_slots WHERE active`,
  },
};
