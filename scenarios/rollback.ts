import { drain, fact, scenario, sql, stage } from "../harness/index.js";
import { BROKERS } from "./lib/relays.js";

const ROWS = `
  SELECT (SELECT string_agg(url, ', ' ORDER BY url) FROM links) AS links,
         (SELECT string_agg(key, ', ' ORDER BY key) FROM outbox) AS outbox`;

export default BROKERS.map((broker) =>
  scenario({
    name: "rollback",
    variant: broker,
    claim: "A rollback takes the outbox row with the business row, so nothing is sent for it.",
    config: `../fixtures/links/${broker}.yaml`,
    actions: [
      stage({ events: [1] }),
      stage({ events: [2], end: "rollback" }),
      stage({ events: [3] }),
      drain(),
      sql(ROWS, "rows"),
    ],
    expect: {
      sends: 2,
      distinct: 2,
      facts: ({ observations }) => {
        const { links, outbox } = observations[0]?.rows[0] ?? {};
        return [
          fact("only the committed links exist", links === "/links/1, /links/3", links),
          fact("only their outbox rows exist", outbox === "1, 3", outbox),
        ];
      },
    },
  }),
);
