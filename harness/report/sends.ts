import type { EventRef, History, Sink } from "../model/history.js";
import { groupBy, isCommitted, owedEvents, streamOf } from "../model/reading.js";

/** From the least alarming to the most. A cell that stands for many sends shows the last that applies. */
export const MARKS = ["first", "repeat", "altered", "late", "phantom", "missing"] as const;
export type Mark = (typeof MARKS)[number];
export type Tally = Partial<Record<Mark, number>>;

/** One send, or one event that is owed and was not sent. */
export interface SendCell {
  mark: Mark;
  event: EventRef;
  partition?: number | undefined;
}

export type SendsPicture = { sink: string; totals: Tally } & (
  | { rows: { aggregate: number; cells: SendCell[] }[] }
  | { bands: { from: number; to: number; cells: Tally[] }[] }
);

const MAX_CELLS = 2000;
const MAX_ROWS = 120;
const BANDS = 25;
const COLUMNS = 40;

function markSends(history: History, sink: Sink): SendCell[] {
  const seen = new Set<EventRef>();
  // A broker orders nothing across partitions, so an event can be late only within its own.
  const newest = new Map<string, number>();
  const cells = sink.sends.map((send): SendCell => {
    const { event, partition, altered } = send;
    const { version = 0 } = history.events[event] ?? {};
    const key = `${streamOf(history, send)}/${partition}`;
    const overtaken = version < (newest.get(key) ?? 0);
    const repeat = seen.has(event);
    seen.add(event);
    if (!isCommitted(history, event)) return { mark: "phantom", event, partition };
    if (!overtaken) newest.set(key, version);
    if (overtaken && !repeat) return { mark: "late", event, partition };
    return { mark: altered ? "altered" : repeat ? "repeat" : "first", event, partition };
  });
  const missing = owedEvents(history).filter((event) => !seen.has(event));
  return cells.concat(missing.map((event) => ({ mark: "missing", event })));
}

function count(tally: Tally, { mark }: SendCell): Tally {
  tally[mark] = (tally[mark] ?? 0) + 1;
  return tally;
}

/** A row for each aggregate, with its sends in the sink's order. With `exact` off, or too many, cells are tallies. */
export function pictureOf(history: History, sink: Sink, exact: boolean): SendsPicture {
  const cells = markSends(history, sink);
  const head = { sink: sink.name, totals: cells.reduce(count, {}) };
  const rows = [...groupBy(cells, ({ event }) => history.events[event]?.aggregate ?? 0)]
    .sort(([a], [b]) => a - b)
    .map(([aggregate, sends]) => ({ aggregate, cells: sends }));
  if (exact && cells.length <= MAX_CELLS && rows.length <= MAX_ROWS) return { ...head, rows };

  const longest = rows.reduce((most, row) => Math.max(most, row.cells.length), 1);
  const perColumn = Math.ceil(longest / COLUMNS);
  const perBand = Math.ceil(rows.length / BANDS);
  const bands = [...groupBy(rows.entries(), ([index]) => Math.floor(index / perBand)).values()].map((members) => {
    const tallies: Tally[] = [];
    for (const [, row] of members) {
      row.cells.forEach((cell, place) => {
        const column = Math.floor(place / perColumn);
        tallies[column] = count(tallies[column] ?? {}, cell);
      });
    }
    return { from: members[0]?.[1].aggregate ?? 0, to: members.at(-1)?.[1].aggregate ?? 0, cells: tallies };
  });
  return { ...head, bands };
}
