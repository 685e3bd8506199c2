import { shorten } from "../../model/wording.js";
import { tokensOf } from "./script-tokens.js";

const LONGEST = 2000;

/**
 * SQL with `?` for each string and a space for each comment. In DO and CREATE a dollar quote holds code, which tells
 * one statement from another, so only the strings and comments inside it go.
 */
function withoutStrings(sql: string, inCode = false): string {
  let masked = "";
  let verb: string | undefined;
  for (const { kind, text, unclosed } of tokensOf(sql)) {
    if (kind === "word") verb ??= text.toLowerCase();
    if (text === ";") verb = undefined;
    if (kind === "comment") masked += " ";
    // Saved replay files name their points with the E of an escape string.
    else if (kind === "string") masked += `${text.slice(0, text.indexOf("'"))}?`;
    else if (kind !== "dollar") masked += text;
    else if (inCode || unclosed || (verb !== "do" && verb !== "create")) masked += "?";
    else {
      const quote = text.slice(0, text.indexOf("$", 1) + 1);
      masked += quote + withoutStrings(text.slice(quote.length, -quote.length), true) + quote;
    }
  }
  return masked;
}

/**
 * SQL without what changes from one use to the next: values, the length of lists, comments and spacing. A point is
 * named by it.
 */
export function normalise(sql: string): string {
  return withoutStrings(sql)
    .slice(0, LONGEST * 100)
    .replace(/\b[\dA-F]{1,8}\/[\dA-F]{1,8}\b|\$\d+|\b\d+(\.\d+)?\b/g, "?")
    .replace(/\?+/g, "?")
    .replace(/\s+/g, " ")
    .replace(/\b(savepoint|cursor|deallocate) "?[\w$]*\d[\w$]*"?/gi, "$1 ?")
    .replace(/(\?(?:::\w+)?)(?: ?, ?\?(?:::\w+)?)+/g, "$1")
    .replace(/(\(\?(?:::\w+)?\))(?: ?, ?\(\?(?:::\w+)?\))+/g, "$1")
    .replace(/^ |[; ]{1,3}$/g, "")
    .slice(0, LONGEST);
}

/** Long SQL keeps its last clauses. An ORM begins with a list of columns, and the size of a batch comes at the end. */
export function abridge(sql: string, length: number): string {
  if (sql.length <= length) return sql;
  const [clauses = ""] = /\s(?:where|order by|limit|fetch first)\s.*/is.exec(sql.slice(-length / 2)) ?? [];
  return shorten(sql, length - clauses.length) + clauses;
}
