import {
  type Action,
  after,
  drain,
  fact,
  kill,
  restart,
  runFor,
  runUntil,
  sample,
  scenario,
  settle,
  sql,
  stage,
} from "../harness/index.js";
import { ON_AN_OUTBOX } from "./lib/cdc.js";
import { observed } from "./lib/observed.js";

const RETAINED = `
  SELECT (pg_wal_lsn_diff(pg_current_wal_lsn(), restart_lsn) / 1024)::int
  FROM pg_replication_slots WHERE database = current_database()`;

/** A few events, and about a megabyte of writes to a table that is not captured. */
const traffic = (): Action[] => [
  stage({ events: 5, aggregates: 5 }),
  sql("INSERT INTO page_views SELECT repeat('x', 1000) FROM generate_series(1, 1000)"),
  runFor(50),
];

/**
 * A slot lets go only at a record such as a checkpoint writes, once the connector has confirmed a position past it. Debezium
 * confirms a transaction when it has sent the next, so there are two.
 */
const confirmPastACheckpoint = (aggregate: number): Action[] => [
  sql("CHECKPOINT"),
  stage({ events: [aggregate, aggregate] }),
  runUntil("a", after({ operation: "checkpoint", event: `agg-${aggregate} v1` })),
];

export default ON_AN_OUTBOX.map((relay) =>
  scenario({
    name: "cdc-slot-lag",
    ...relay,
    claim:
      "While the connector is stopped its slot retains the WAL of every table, and lets go after it has caught up.",
    actions: [
      sql("CREATE TABLE page_views (url text)"),
      stage({ events: 5, aggregates: 5 }),
      settle(),
      sample({ name: "WAL retained by the slot", unit: "kB", sql: RETAINED, everyMs: 25 }),
      kill("a"),
      ...[1, 2, 3, 4].flatMap(traffic),
      sql("CHECKPOINT"),
      sql(RETAINED, "stopped"),
      restart("a"),
      settle(),
      ...[6, 7].flatMap(confirmPastACheckpoint),
      drain(),
      sql(RETAINED, "caught up"),
    ],
    expect: {
      distinct: 29,
      facts: (history) => {
        const [stopped, caughtUp] = [observed(history, "stopped"), observed(history, "caught up")];
        return [
          fact("the stopped slot retains over 4000 kB, a checkpoint notwithstanding", Number(stopped) > 4000, stopped),
          fact("afterwards it retains under 400 kB", Number(caughtUp) < 400, caughtUp),
        ];
      },
    },
    measure: (history) =>
      ["stopped", "caught up"].map((name) => ({
        name: `WAL retained, ${name}`,
        value: Number(observed(history, name)),
        unit: "kB",
      })),
  }),
);
