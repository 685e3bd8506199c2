import { type Action, after, drain, fact, heal, runUntil, scenario, settle, sql, stage } from "../harness/index.js";
import { observedAll } from "./lib/observed.js";
import { NO_RECOVERY } from "./lib/relays.js";
import { down, workOrders } from "./lib/work-orders.js";

/** The retention period is zero, so that every row is old enough. */
const pruneBy = (column: string): Action =>
  sql(
    `WITH pruned AS (DELETE FROM outbox_events WHERE ${column} < now() RETURNING published_at)
     SELECT count(published_at) || ' sent, ' || count(*) - count(published_at) || ' unsent' FROM pruned`,
    "pruned",
  );

const inAnOutage = (prune: Action): Action[] => [
  settle({ marked: true }),
  ...down("rabbitmq", ["a"]),
  stage({ events: 5, aggregates: 5 }),
  runUntil("a", after({ query: "ROLLBACK" })),
  prune,
  heal(),
];

const common = { name: "retention", config: workOrders(), mode: "free", env: { BATCH_SIZE: "5" } } as const;

export default [
  scenario({
    ...common,
    variant: "by-published-at",
    claim: "Pruning by published_at removes no unsent row, in the middle of a batch or in an outage.",
    actions: [
      stage({ events: 15, aggregates: 5 }),
      runUntil("a", after({ ack: 7, on: "rabbitmq" })),
      pruneBy("published_at"),
      ...inAnOutage(pruneBy("published_at")),
      drain(),
    ],
    expect: {
      distinct: 20,
      facts: (history) => {
        const pruned = observedAll(history, "pruned").join("; ");
        return [
          fact("the two prunings remove only sent rows", pruned === "5 sent, 0 unsent; 10 sent, 0 unsent", pruned),
        ];
      },
    },
  }),
  scenario({
    ...common,
    variant: "by-age",
    claim: "Pruning by age alone, during an outage, removes rows that were never sent.",
    timing: NO_RECOVERY,
    actions: [stage({ events: 5, aggregates: 5 }), ...inAnOutage(pruneBy("created_at")), drain()],
    expect: {
      distinct: 5,
      violations: ["no-loss"],
      facts: (history) => {
        const pruned = observedAll(history, "pruned").join("; ");
        return [fact("the pruning removes the outage's rows too", pruned === "5 sent, 5 unsent", pruned)];
      },
    },
  }),
];
