import { type Action, drain, type Fact, fact, type History, scenario, sql, stage, start } from "../harness/index.js";
import { observedAll } from "./lib/observed.js";
import { PATIENT } from "./lib/relays.js";
import { workOrders } from "./lib/work-orders.js";

const CLAIM =
  "SELECT id AS position, event_id AS id, 'work-orders' AS topic, aggregate_id AS key, payload::text AS body " +
  "FROM outbox_events WHERE published_at IS NULL ORDER BY position LIMIT 100 FOR UPDATE SKIP LOCKED";
const SIZES = [5000, 50_000];

/** Fills the table to `rows` published rows, all with ids below the backlog's, and explains a claim. */
const claimBehind = (rows: number): Action[] => [
  sql(`
    INSERT INTO outbox_events (id, event_id, aggregate_id, payload, published_at)
    SELECT id, md5(id::text)::uuid, md5(id::text)::uuid, '{}', now()
    FROM generate_series(-${rows}, (SELECT least(min(id), 0) - 1 FROM outbox_events)) AS id`),
  sql("VACUUM ANALYZE outbox_events"),
  sql(`EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) ${CLAIM}`, "plan"),
];

type Explained = [{ Plan: Record<"Shared Hit Blocks" | "Shared Read Blocks", number> }];

const pagesRead = (history: History): number[] =>
  (observedAll(history, "plan") as Explained[]).map(
    ([{ Plan }]) => Plan["Shared Hit Blocks"] + Plan["Shared Read Blocks"],
  );

const VARIANTS = [
  {
    variant: "partial-index",
    claim: "With the partial index, a claim reads about the same number of pages at ten times the published rows.",
    setUp: [],
    growth: { says: "by less than a fifth", holds: (factor: number) => factor < 1.2 },
  },
  {
    variant: "no-index",
    claim: "Without the partial index, the pages that a claim reads grow with the published rows.",
    setUp: [sql("DROP INDEX outbox_events_unpublished")],
    growth: { says: "more than fivefold", holds: (factor: number) => factor > 5 },
  },
];

export default VARIANTS.map(({ variant, claim, setUp, growth }) =>
  scenario({
    name: "tail-scan",
    variant,
    claim,
    config: workOrders(),
    env: PATIENT,
    relays: 0,
    actions: [...setUp, stage({ events: 10, aggregates: 10 }), ...SIZES.flatMap(claimBehind), start("a"), drain()],
    expect: {
      sends: 10,
      facts: (history): Fact[] => {
        const [few = 0, many = 0] = pagesRead(history);
        const own = history.steps.find(({ actor, claimed }) => actor === "a" && claimed.length > 0)?.detail;
        return [
          fact("the statement that was measured is the relay's own", own === CLAIM, own),
          fact(`the pages grow ${growth.says}`, growth.holds(many / few), `${few}, then ${many}`),
        ];
      },
    },
    measure: (history) =>
      pagesRead(history).map((value, index) => ({
        name: `behind ${SIZES[index]} published rows`,
        value,
        unit: "pages",
      })),
  }),
);
