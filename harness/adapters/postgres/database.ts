import pg from "pg";
import type { DatabaseServer } from "../../providers/server.js";

type Login = Pick<DatabaseServer, "address" | "credentials">;

const ignore = (): void => {};

function poolTo({ address, credentials }: Login, database: string): pg.Pool {
  const pool = new pg.Pool({
    ...address,
    ...credentials,
    database,
    // Unless these are given, the client takes them from the user's environment.
    ssl: false,
    options: "-c application_name=outbox-crashtest",
    max: 50,
    idleTimeoutMillis: 0,
    connectionTimeoutMillis: 30_000,
  });
  // A connection that a fault ends fails its next query, which is where it matters.
  return pool.on("error", ignore).on("connect", (client) => client.on("error", ignore));
}

/** Direct connections to one database. */
export class Database {
  private pool: pg.Pool;
  /** How often it has gone over to another server. */
  moves = 0;

  constructor(
    login: Login,
    readonly name: string,
  ) {
    this.pool = poolTo(login, name);
  }

  /** Makes all further connections to another server. */
  reconnect(login: Login): void {
    this.close();
    this.pool = poolTo(login, this.name);
    this.moves += 1;
  }

  /** The rows of the last statement in `sql`. */
  async rows<Row extends pg.QueryResultRow>(sql: string, values?: unknown[]): Promise<Row[]> {
    const result: pg.QueryResult<Row> | pg.QueryResult<Row>[] = await this.pool.query<Row>(sql, values);
    return [result].flat().at(-1)?.rows ?? [];
  }

  /** A connection for the caller alone, to be released. */
  connect(): Promise<pg.PoolClient> {
    return this.pool.connect();
  }

  /** Does not wait for connections that are still in use: dropping the database ends those. */
  close(): void {
    this.pool.end().catch(ignore);
  }
}
