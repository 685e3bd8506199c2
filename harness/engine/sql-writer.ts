import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import pg from "pg";
import { from as copyFrom } from "pg-copy-streams";
import { explainSqlError } from "../adapters/postgres/script.js";
import { messageOf, UsageError } from "../model/errors.js";
import { fill } from "../model/placeholders.js";
import type { Draft, Ledger, Pending, Writer } from "./ledger.js";
import type { Setting } from "./setting.js";

/** SQLSTATE classes that the config's SQL can be blamed for, unlike a lost connection or a full disk. */
const SQL_IS_WRONG = /^(0A|2|3|4[24]|P0)/;

const [NO_SUCH_TABLE, NO_SUCH_COLUMN] = ["42P01", "42703"];
const TABLES = `
  SELECT format('%s (%s)', relid::regclass, string_agg(quote_ident(attname), ', ' ORDER BY attnum)) AS shape
  FROM pg_stat_user_tables JOIN pg_attribute ON attrelid = relid AND attnum > 0 AND NOT attisdropped
  GROUP BY relid, relname ORDER BY relname ~* 'outbox' DESC, relname ~* 'event|message' DESC, relname LIMIT 5`;

const csvField = (text: string): string => `"${text.replaceAll('"', '""')}"`;

/** Stages with the config's SQL, on direct connections. */
export class SqlWriter implements Writer {
  readonly batches = true;

  constructor(
    private readonly setting: Setting,
    private readonly ledger: Ledger,
  ) {}

  async available(): Promise<string> {
    return "writer";
  }

  async review(): Promise<void> {}

  async write(draft: Draft, end: "commit" | "rollback" | "open"): Promise<Pending | undefined> {
    const { record } = draft;
    const client = await this.setting.database.connect();
    const finish = async (statement: "COMMIT" | "ROLLBACK"): Promise<void> => {
      if (statement === "COMMIT") record.commitSent = this.setting.recorder.now();
      const { command } = await client.query(statement).catch((error) => {
        if (statement === "COMMIT") return this.blame(error, "");
        // Postgres crashed meanwhile, which rolls back just as well.
        return { command: statement };
      });
      client.release();
      this.ledger.end(record, command === "COMMIT" ? "committed" : "rolled-back");
    };
    await client.query("BEGIN");
    await this.insert(client, draft);
    if (end === "open") return { commit: () => finish("COMMIT"), rollback: () => finish("ROLLBACK") };
    await finish(end === "commit" ? "COMMIT" : "ROLLBACK");
    return undefined;
  }

  private async insert(client: pg.PoolClient, { events }: Draft): Promise<void> {
    const { sql = "", copy } = this.setting.subject.config.stage;
    if (copy) {
      const rows = events.map((values) => `${copy.row.map((field) => csvField(fill(field, values))).join(",")}\n`);
      const statement = `COPY ${copy.into} FROM STDIN (FORMAT csv)`;
      return pipeline(Readable.from(rows), client.query(copyFrom(statement))).catch((error) =>
        this.blame(error, statement),
      );
    }
    for (const values of events) {
      const statement = fill(sql, values, pg.escapeLiteral);
      await client.query(statement).catch((error) => this.blame(error, statement));
    }
  }

  private async blame(error: unknown, sql: string): Promise<never> {
    if (!(error instanceof pg.DatabaseError) || !SQL_IS_WRONG.test(error.code ?? "")) {
      throw new Error(`staging failed: ${messageOf(error)}`, { cause: error });
    }
    const { file, config } = this.setting.subject;
    const { line, message } = explainSqlError(error, sql);
    const where = `${file ?? config.name}: ${config.stage.copy ? "stage.copy" : `stage.sql, line ${line}`}`;
    throw new UsageError(`${where}: ${message}${await this.hint(error.code)}`);
  }

  /** A team whose tables come from migrations has no file in which to look a name up. */
  private async hint(code: string | undefined): Promise<string> {
    if (code !== NO_SUCH_TABLE && code !== NO_SUCH_COLUMN) return "";
    const tables = await this.setting.database.rows<{ shape: string }>(TABLES);
    const list =
      tables.length > 0 ? `\nTables, the likeliest first:${tables.map(({ shape }) => `\n  ${shape}`).join("")}` : "";
    const advice =
      "\nIf it is missing, create it in `setup`. If the relay creates it, give the relay a `ready` condition.";
    return list + (code === NO_SUCH_TABLE ? advice : "");
  }
}
