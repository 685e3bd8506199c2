import { UsageError } from "../../model/errors.js";
import { readTextFile } from "../../system/text-file.js";
import { type Statement, splitScript } from "./script-split.js";
import { hasNoBreakSpace, tokensOf } from "./script-tokens.js";
import { substitute, unsetPlaceholder } from "./script-variables.js";

export interface Script {
  statements: Statement[];
  /** Written by pg_dump. */
  isDump: boolean;
}

/** These speak to psql or describe the file's bytes. The server is always sent UTF-8. */
const NOT_FOR_THE_SERVER = /^(\\restrict|\\unrestrict)$|^set client_encoding\b/;

function refusalOf({ head, text }: Statement): string | undefined {
  if (/^(create|drop) database\b|^\\c(onnect)?$/.test(head)) {
    return (
      "the harness makes the database and connects to it, so a setup file cannot create, drop or change to one. " +
      "Remove this line, or run pg_dump on one database, without --create"
    );
  }
  if (/^\\(ir?|include(_relative)?)$/.test(head)) return `${head} is a psql command. List that file in setup.sql`;
  if (head.startsWith("\\")) return `${head} is a psql command, not SQL. Remove it, or run psql in setup.command`;
  if (!/[\u00a0\ufffd]/.test(text)) return unsetPlaceholder(text);
  for (const token of tokensOf(text)) {
    if (hasNoBreakSpace(token)) return "this statement has a no-break space. Use plain spaces";
    if (token.kind !== "comment" && token.text.includes("\ufffd")) {
      return "this statement has bytes that are not UTF-8. Save the file as UTF-8";
    }
  }
  return unsetPlaceholder(text);
}

/** The statements of a SQL file. What cannot be run is refused here, before any of it has been. */
export async function readScript(file: string, variables: Record<string, string> = {}): Promise<Script> {
  const text = await readTextFile(file);
  if (text.startsWith("PGDMP") || text.includes("\0")) {
    throw new UsageError(
      `${file}: this is not SQL text in UTF-8. If it is a pg_dump archive or is compressed, write it as plain SQL: ` +
        "pg_dump --schema-only --format=plain, or pg_restore --file=schema.sql",
    );
  }
  const all = substitute(splitScript(text), variables);
  const otherEncoding = all.some(({ head, text }) => head.startsWith("set client_encoding") && !/utf-?8/i.test(text));
  const statements = all.filter(({ head }) => !NOT_FOR_THE_SERVER.test(head));
  for (const statement of statements) {
    const refusal =
      otherEncoding && statement.data?.includes("\ufffd")
        ? "these rows are not UTF-8. Run pg_dump with --encoding=UTF8"
        : refusalOf(statement);
    if (refusal) throw new UsageError(`${file}:${statement.line}: ${refusal}`);
  }
  return { statements, isDump: /^-- PostgreSQL database dump|^SELECT pg_catalog\.set_config\(/m.test(text) };
}
