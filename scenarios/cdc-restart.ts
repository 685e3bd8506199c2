import { applied, drain, fact, kill, restart, runUntil, scenario, settle, stage } from "../harness/index.js";
import { ON_AN_OUTBOX } from "./lib/cdc.js";

export default ON_AN_OUTBOX.map((relay) =>
  scenario({
    name: "cdc-restart",
    ...relay,
    claim: "A killed connector repeats events and loses none, and their id removes the repeats.",
    actions: [
      stage({ events: 20, aggregates: 5 }),
      settle(),
      stage({ events: 20, aggregates: 5, perTransaction: 10 }),
      runUntil("a", applied({ publish: "agg-5 v5" })),
      kill("a"),
      stage({ events: 10, aggregates: 5 }),
      restart("a"),
      drain(),
    ],
    expect: {
      distinct: 50,
      facts: ({ sinks }) => {
        const ids = sinks[0]?.sends.map(({ messageId }) => messageId) ?? [];
        return [
          fact("some events are repeated", ids.length > 50, `${ids.length} sends`),
          fact("keeping one send for each id leaves 50", new Set(ids).size === 50, new Set(ids).size),
        ];
      },
    },
  }),
);
