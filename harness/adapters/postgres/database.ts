import pg from "pg";
import type { Values } from "../../model/placeholders.js";
import type { Address, DatabaseServer } from "../../providers/server.js";

const ignore = (): void => {};

/** Direct connections to one database. */
export class Database {
  private readonly pool: pg.Pool;

  constructor(
    readonly server: DatabaseServer,
    readonly name: string,
  ) {
    this.pool = new pg.Pool({
      ...server.address,
      ...server.credentials,
      database: name,
      // Unless these are given, the client takes them from the user's environment.
      ssl: false,
      options: "-c application_name=outbox-crashtest",
      max: 50,
      idleTimeoutMillis: 0,
      connectionTimeoutMillis: 30_000,
    });
    // A connection that a fault ends fails its next query, which is where it matters.
    this.pool.on("error", ignore).on("connect", (client) => client.on("error", ignore));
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

  /** The placeholders for a client that reaches this database at `address`. */
  values({ host, port }: Address): Values {
    const { user, password } = this.server.credentials;
    return {
      "postgres.url": `postgresql://${user}:${encodeURIComponent(password)}@${host}:${port}/${this.name}`,
      "postgres.jdbcUrl": `jdbc:postgresql://${host}:${port}/${this.name}`,
      "postgres.host": host,
      "postgres.port": `${port}`,
      "postgres.user": user,
      "postgres.password": password,
      "postgres.database": this.name,
    };
  }

  /** Does not wait for connections that are still in use: dropping the database ends those. */
  close(): void {
    this.pool.end().catch(ignore);
  }
}
