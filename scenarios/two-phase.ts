import { drain, fact, heal, kill, network, runUntil, scenario, sql, stage } from "../harness/index.js";
import { beginOrder, countOrders, DUAL_WRITE, ordersSaved } from "./lib/dual-write.js";
import { observed } from "./lib/observed.js";

const common = { name: "two-phase", config: DUAL_WRITE, env: { STRATEGY: "two-phase" } };

export default [
  scenario({
    ...common,
    variant: "broker-down",
    claim: "With PREPARE TRANSACTION around the publish, every write fails while the broker is down.",
    actions: [
      network("app", "rabbitmq", "outage"),
      stage({ events: 3 }),
      heal(),
      stage({ events: 1 }),
      drain(),
      countOrders(),
    ],
    expect: {
      sends: 1,
      // Even the write that succeeds is published before COMMIT PREPARED, when nobody can read its order yet.
      violations: ["no-phantom"],
      facts: (history) => {
        const outcomes = history.transactions.map(({ outcome }) => outcome).join(", ");
        return [
          fact(
            "the three writes in the outage fail, and the one after it succeeds",
            outcomes === "rolled-back, rolled-back, rolled-back, committed",
            outcomes,
          ),
          ordersSaved(history, 1),
        ];
      },
    },
  }),
  scenario({
    ...common,
    variant: "kill",
    claim: "A kill between the publish and COMMIT PREPARED leaves the event sent and its transaction in doubt.",
    actions: [
      beginOrder(),
      runUntil("app", { phase: "before", statement: "COMMIT PREPARED" }),
      kill("app"),
      drain(),
      countOrders(),
      sql("SELECT count(*)::int FROM pg_prepared_xacts WHERE database = current_database()", "in doubt"),
    ],
    expect: {
      sends: 1,
      violations: ["no-phantom"],
      facts: (history) => {
        const inDoubt = observed(history, "in doubt");
        return [fact("one transaction is still prepared", inDoubt === 1, inDoubt), ordersSaved(history, 0)];
      },
    },
  }),
];
