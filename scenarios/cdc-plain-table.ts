import { drain, fact, scenario, sql, stage } from "../harness/index.js";
import { ON_A_PLAIN_TABLE } from "./lib/cdc.js";
import { observed } from "./lib/observed.js";

export default ON_A_PLAIN_TABLE.map((relay) =>
  scenario({
    name: "cdc-plain-table",
    ...relay,
    claim: "Every committed insert and update of an ordinary table is captured, in order, with no outbox.",
    actions: [
      stage({ events: 20, aggregates: 5 }),
      stage({ events: 1, end: "rollback" }),
      drain(),
      sql("SELECT count(*)::int FROM customers", "rows"),
    ],
    expect: {
      sends: 20,
      distinct: 20,
      facts: (history) => {
        const rows = observed(history, "rows");
        return [fact("the 20 changes were made to 5 rows", rows === 5, rows)];
      },
    },
  }),
);
