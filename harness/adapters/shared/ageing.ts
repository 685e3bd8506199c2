// Makes what a relay wrote look older, in place of waiting for its timers.
import type { EventRef } from "../../model/history.js";
import type { RowImage, RowImages } from "./row-images.js";

const YEAR_MS = 365 * 86_400_000;
/** A count is not doubled past this, which is above any usual budget of retries and fits a smallint. */
const HIGHEST_COUNT = 2048;

/** The most rows that one ageing changes. */
const AGED_ROWS = 200;
/** A row with no event that was written more recently than this may be a lease whose holder is alive. */
const LEFT_ALONE_MS = 2000;

/** How one database spells an ageing. */
export interface AgeingSql {
  /** Match the names of the column types that hold a time, and a number. */
  times: RegExp;
  numbers: RegExp;
  /** A table's or column's name, as `RowImage` has it, in SQL. */
  name(name: string): string;
  interval(ms: number): string;
  /** A key's value, as `RowImage` has it, in SQL. */
  literal(text: string): string;
}

/** The statement that ages one row, and the columns that it changes. */
export interface Ageing {
  sql: string;
  columns: string[];
}

/** How each count rose between the last ageings. */
class Counts {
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

/** Ages the rows that a change feed has seen. */
export class Ager {
  private readonly counts = new Counts();

  constructor(
    private readonly images: RowImages,
    private readonly sql: AgeingSql,
    private readonly nowMs: () => number,
  ) {}

  /** Does what `ChangeFeed.ageOwnWrites` describes. `commit` runs the statements in one transaction. */
  async age(
    events: EventRef[],
    ms: number,
    counts: boolean,
    commit: (statements: string) => Promise<void>,
  ): Promise<string[]> {
    const ageings = this.statements(events, ms, counts);
    if (ageings.length === 0) return [];
    // Where a constraint or a lock forbids it, nothing ages.
    return commit(ageings.map(({ sql }) => sql).join("; ")).then(
      () => [...new Set(ageings.flatMap(({ columns }) => columns))],
      () => [],
    );
  }

  /** One for each row that is due, up to `AGED_ROWS`. */
  statements(events: EventRef[], ms: number, counts: boolean): Ageing[] {
    const wanted = new Set(events);
    const isDue = (row: RowImage): boolean =>
      row.events.length > 0
        ? row.events.some((event) => wanted.has(event))
        : this.nowMs() - row.writtenMs > LEFT_ALONE_MS;
    return [...this.images.rows.values()]
      .filter(isDue)
      .flatMap((row) => this.ageingOf(row, ms, counts && row.events.length > 0) ?? [])
      .slice(0, AGED_ROWS);
  }

  private ageingOf(row: RowImage, ms: number, counts: boolean): Ageing | undefined {
    const { name, literal } = this.sql;
    const changes = [...row.written].flatMap(([column, type]) => {
      const change = row.key.some(([key]) => key === column) ? undefined : this.aged(row, column, type, ms, counts);
      return change === undefined ? [] : [{ column, change }];
    });
    if (changes.length === 0 || (row.key.length === 0 && row.events.length > 0)) return undefined;
    const where = row.key.map(([column, value]) => `${name(column)} = ${literal(value)}`).join(" AND ") || "true";
    return {
      sql: `UPDATE ${name(row.table)} SET ${changes.map(({ column, change }) => `${name(column)} = ${name(column)} ${change}`).join(", ")} WHERE ${where}`,
      columns: changes.map(({ column }) => `${row.table.replace(/^public\./, "")}.${column}`),
    };
  }

  /** What to add to the column, or take from it. */
  private aged(row: RowImage, column: string, type: string, ms: number, counts: boolean): string | undefined {
    const text = row.values.get(column);
    if (text === null || text === undefined) return undefined;
    if (this.sql.times.test(type)) return `- ${this.sql.interval(ms)}`;
    if (!this.sql.numbers.test(type)) return undefined;
    // A number near the present, in seconds, milliseconds or microseconds since 1970, is a time.
    const perMs = [0.001, 1, 1000].find((unit) => Math.abs(Number(text) / unit - Date.now()) < YEAR_MS);
    if (perMs !== undefined) return `- ${Math.round(ms * perMs)}`;
    const doubled = counts ? this.counts.doubled(row, column, Number(text)) : undefined;
    return doubled === undefined ? undefined : `+ ${doubled - Number(text)}`;
  }
}
