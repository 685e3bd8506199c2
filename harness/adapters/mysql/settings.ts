import type { Address, Credentials } from "../../providers/server.js";
import { inSession, rowsOf } from "./database.js";

export const isMariaDb = (version: string): boolean => version.includes("MariaDB");

/** On a full disk MySQL waits for space, and lives on. */
export const MYSQL_DISTRESS = /^.*(Disk is full|No space left on device).*/m;

const SETTINGS = {
  "character-set-server": "utf8mb4",
  "default-time-zone": "+00:00",
  "max-connections": 200,
  // As long as Postgres waits for a login. The default of 10 s can run out on a busy machine.
  "connect-timeout": 60,
  "max-connect-errors": 4_294_967_295,
  "skip-name-resolve": "ON",
  mysqlx: "OFF",
  // The gate ends TLS.
  "tls-version": "",
  "server-id": 1,
  "log-bin": "binlog",
  "binlog-format": "ROW",
  // Each change then carries its table's column names and key.
  "binlog-row-metadata": "FULL",
  "log-bin-trust-function-creators": "ON",
  // A commit is still written before it is confirmed, and the page cache outlives a killed process.
  "sync-binlog": 0,
  "innodb-flush-log-at-trx-commit": 2,
  "innodb-flush-method": "nosync",
  "innodb-doublewrite": "OFF",
  // A check starts a server for each worker, so each is kept small.
  "innodb-buffer-pool-size": "32M",
  "innodb-log-buffer-size": "4M",
  "innodb-redo-log-capacity": "16M",
  "innodb-use-native-aio": "OFF",
  "innodb-log-writer-threads": "OFF",
  "innodb-read-io-threads": 1,
  "innodb-write-io-threads": 2,
  "innodb-buffer-pool-load-at-startup": "OFF",
  "performance-schema": "ON",
  "performance-schema-digests-size": 0,
  "performance-schema-error-size": 0,
  "performance-schema-max-memory-classes": 0,
  "performance-schema-max-statement-classes": 0,
  "performance-schema-max-mutex-classes": 0,
  "performance-schema-max-rwlock-classes": 0,
  "performance-schema-max-cond-classes": 0,
  "performance-schema-max-file-classes": 0,
  "performance-schema-events-statements-history-size": 0,
  "performance-schema-events-statements-history-long-size": 0,
  "performance-schema-events-stages-history-long-size": 0,
  "performance-schema-events-waits-history-long-size": 0,
  "performance-schema-events-transactions-history-long-size": 0,
  "performance-schema-instrument": "wait/lock/metadata/sql/mdl=ON",
};

/** The server's settings, for both providers. With `loose`, MySQL and MariaDB each pass over those of the other. */
export const MYSQL_FLAGS: string[] = Object.entries(SETTINGS).map(([name, value]) => `--loose-${name}=${value}`);

/** Makes the harness's user, with the server's default way of logging in. */
export const createUserSql = ({ user, password }: Credentials): string =>
  `CREATE USER IF NOT EXISTS '${user}'@'%' IDENTIFIED BY '${password}';\nGRANT ALL ON *.* TO '${user}'@'%' WITH GRANT OPTION;\n`;

/** This login also has the server cache the password, so that clients need neither TLS nor its public key. */
export function probeMysql(address: Address, credentials: Credentials): Promise<string | undefined> {
  return inSession({ address, credentials }, undefined, async (session) => {
    const [row] = await rowsOf<{ version: string }>(session, "SELECT version() AS version");
    return /^[\d.]+(-MariaDB)?/.exec(row?.version ?? "")?.[0];
  });
}
