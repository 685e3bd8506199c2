// Makes what a relay wrote look older, in place of waiting for its timers.
import pg from "pg";
import type { RowImage } from "./row-images.js";

const YEAR_MS = 365 * 86_400_000;
/** A count is not doubled past this, which is above any usual budget of retries and fits a smallint. */
const HIGHEST_COUNT = 2048;

/** How each count rose between the last ageings. */
export class Counts {
  private readonly seen = new WeakMap<RowImage, Map<string, { value: number; rise: number }>>();

  /** A relay that backs off by its count would sleep for ever at a doubled one, so only a steady count is doubled. */
  doubled(row: RowImage, column: string, value: number): number | undefined {
    const counts = this.seen.get(row) ?? new Map<string, { value: number; rise: number }>();
    this.seen.set(row, counts);
    const last = counts.get(column);
    const rise = value - (last?.value ?? value);
    const steady = last !== undefined && last.rise >= 2 && rise >= 2 && rise >= 0.6 * last.rise;
    const next = steady && value < HIGHEST_COUNT ? 2 * value : undefined;
    counts.set(column, { value: next ?? value, rise });
    return next;
  }
}

function aged(row: RowImage, column: string, type: string, ms: number, counts: Counts | undefined): string | undefined {
  const text = row.values.get(column);
  if (text === null || text === undefined) return undefined;
  if (type.startsWith("timestamp") && !type.endsWith("]")) return `${column} - interval '${ms} milliseconds'`;
  if (!["smallint", "integer", "bigint", "numeric", "double precision"].includes(type)) return undefined;
  // A number near the present, in seconds, milliseconds or microseconds since 1970, is a time.
  const perMs = [0.001, 1, 1000].find((unit) => Math.abs(Number(text) / unit - Date.now()) < YEAR_MS);
  if (perMs !== undefined) return `${column} - ${Math.round(ms * perMs)}`;
  const doubled = counts?.doubled(row, column, Number(text));
  return doubled === undefined ? undefined : `${column} + ${doubled - Number(text)}`;
}

/** The statement that ages one row and the columns that it changes, if the relay wrote anything there that can age. */
export function ageingOf(row: RowImage, ms: number, counts?: Counts): { sql: string; columns: string[] } | undefined {
  const changes = [...row.written].flatMap(([column, type]) => {
    const value = row.key.some(([name]) => name === column) ? undefined : aged(row, column, type, ms, counts);
    return value === undefined ? [] : [{ column, value }];
  });
  if (changes.length === 0 || (row.key.length === 0 && row.events.length > 0)) return undefined;
  const where = row.key.map(([column, value]) => `${column} = ${pg.escapeLiteral(value)}`).join(" AND ") || "true";
  return {
    sql: `UPDATE ${row.table} SET ${changes.map(({ column, value }) => `${column} = ${value}`).join(", ")} WHERE ${where}`,
    columns: changes.map(({ column }) => `${row.table.replace(/^public\./, "")}.${column}`),
  };
}
