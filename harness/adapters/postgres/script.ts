import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import pg from "pg";
import copyStreams from "pg-copy-streams";
import { messageOf, UsageError } from "../../model/errors.js";
import { lineAt } from "../../model/lines.js";
import { readScript } from "./script-read.js";
import type { Statement } from "./script-split.js";
import { syntaxAdvice } from "./script-variables.js";

/** What Postgres said about `sql`, with its detail and hint, and the line of `sql` that it points at, from 1. */
export function explainSqlError(error: unknown, sql: string): { line: number; message: string } {
  if (!(error instanceof pg.DatabaseError)) return { line: 1, message: messageOf(error) };
  // Postgres counts characters, where JavaScript counts UTF-16 units.
  let offset = 0;
  for (let left = Number(error.position ?? 1) - 1; left > 0; left--) {
    offset += (sql.codePointAt(offset) ?? 0) > 0xffff ? 2 : 1;
  }
  // An unclosed quote makes Postgres repeat the rest of the file.
  const parts = [error.message, error.detail, error.hint, error.where].flatMap((part) =>
    part ? [part.length > 400 ? `${part.slice(0, 400)}…` : part] : [],
  );
  return { line: lineAt(sql, offset), message: parts.join("\n  ") };
}

const UNDEFINED_OBJECT = ["42704", "42P01", "42883", "3F000"];

/** Whether the failure comes only from this server differing from the script's own in a way no relay can see. */
function isHarmless({ code = "" }: pg.DatabaseError, { head, text }: Statement, isDump: boolean): boolean {
  if (head.startsWith("set default_tablespace")) return true;
  if (head.startsWith("set ")) return code === "42704";
  if (head === "create schema public") return code === "42P06";
  // Roles belong to the server, so they outlive the database in which the script last ran.
  if (/^create (role|group|user(?! mapping))\b/.test(head)) return code === "42710";
  if (/^drop (role|group|user)\b/.test(head)) return code === "2BP01";
  // pg_dump --clean begins by dropping what an empty database does not have.
  const drops = head.startsWith("drop ") || (head.startsWith("alter ") && /\bDROP\b/.test(text));
  return isDump && drops && UNDEFINED_OBJECT.includes(code);
}

/** Runs one statement, and returns Postgres's refusal, if any. A refusal leaves an open transaction usable. */
async function attempt(client: pg.Client, { head, text, data }: Statement): Promise<pg.DatabaseError | undefined> {
  const guarded =
    client.getTransactionStatus() === "T" && /^(alter|create|drop|grant|revoke|set(?! transaction\b))\b/.test(head);
  if (guarded) await client.query("SAVEPOINT crashtest_statement");
  let refusal: pg.DatabaseError | undefined;
  try {
    if (data === undefined) await client.query(text);
    else await pipeline(Readable.from([Buffer.from(data)]), client.query(copyStreams.from(text)));
  } catch (error) {
    if (!(error instanceof pg.DatabaseError)) throw error;
    refusal = error;
  }
  if (guarded) {
    await client.query(`${refusal ? "ROLLBACK TO crashtest_statement; " : ""}RELEASE crashtest_statement`);
  }
  return refusal;
}

/** As `attempt`, but creates each role that the statement names and this server lacks. */
async function attemptWithRoles(client: pg.Client, statement: Statement): Promise<pg.DatabaseError | undefined> {
  for (const created = new Set<string>(); ; ) {
    const refusal = await attempt(client, statement);
    const role = /^role "(.*)" does not exist$/s.exec(refusal?.message ?? "")?.[1];
    if (role === undefined || created.has(role)) return refusal;
    created.add(role);
    // Views, triggers and foreign keys act with their owner's rights, and a dump does not say what those were.
    const text = `CREATE ROLE ${pg.escapeIdentifier(role)} NOLOGIN SUPERUSER`;
    if (await attempt(client, { text, head: "create role", line: statement.line })) return refusal;
  }
}

/** Runs a SQL file on a superuser's connection, one statement at a time, and leaves the session as a new one. */
export async function runScript(
  client: pg.Client,
  file: string,
  variables: Record<string, string> = {},
): Promise<void> {
  const { statements, isDump } = await readScript(file, variables);
  let begunAt = 0;
  try {
    for (const statement of statements) {
      if (client.getTransactionStatus() === "I") begunAt = statement.line;
      const refusal = await attemptWithRoles(client, statement);
      if (!refusal || isHarmless(refusal, statement, isDump)) continue;
      const { line, message } = explainSqlError(refusal, statement.text);
      const advice = statement.head.startsWith("create extension")
        ? "\n  For an extension that Postgres does not ship, name an image that has it in services.postgres.image."
        : syntaxAdvice(statement.text, message);
      throw new UsageError(`${file}:${statement.line + line - 1}: ${message}${advice}`, { cause: refusal });
    }
    if (client.getTransactionStatus() !== "I") {
      throw new UsageError(`${file}:${begunAt}: the transaction that begins here is never committed. Add COMMIT`);
    }
  } catch (error) {
    if (error instanceof UsageError) await client.query("ROLLBACK").then(() => resetSession(client));
    throw error;
  }
  await resetSession(client);
}

/** A dump empties `search_path`, which would break the next file. */
async function resetSession(client: pg.Client): Promise<void> {
  await client.query("RESET SESSION AUTHORIZATION; RESET ROLE; RESET ALL; DISCARD TEMP");
}
