import { commit, drain, fact, scenario, stage } from "../harness/index.js";
import { ON_AN_OUTBOX } from "./lib/cdc.js";

const READS_THE_TABLE = /\bfrom ("?public"?\.)?"?outbox\b/i;

export default ON_AN_OUTBOX.map((relay) =>
  scenario({
    name: "cdc-commit-order",
    ...relay,
    claim: "Change data capture sends events in the order of their commits, with no query on the table.",
    // The three writes overlap on one aggregate, so that they share a partition and their order can be seen.
    order: "none",
    actions: [
      stage({ events: 1, end: "open" }),
      stage({ events: 1, end: "open" }),
      stage({ events: 1 }),
      commit(),
      commit(),
      drain(),
    ],
    expect: {
      sends: 3,
      facts: ({ sinks, steps, incidents }) => {
        // At its first start Debezium takes a snapshot of the table, before it streams.
        const streaming = incidents.find(({ what }) => what === "streaming")?.at ?? 0;
        const order = sinks[0]?.sends.map(({ event }) => event + 1).join(", ");
        const reads = steps.filter(
          ({ offered, claimed, statement }) =>
            claimed.length > 0 || (offered > streaming && READS_THE_TABLE.test(statement)),
        );
        return [
          fact("the writes arrive as they committed: 3, 1, 2", order === "3, 1, 2", order),
          fact("once the stream has begun, no query reads the table", reads.length === 0, `${reads.length} queries`),
        ];
      },
    },
  }),
);
