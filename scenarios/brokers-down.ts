import { drain, fact, heal, runFor, scenario, stage } from "../harness/index.js";
import { observed } from "./lib/observed.js";
import { countUnstamped, down, workOrders } from "./lib/work-orders.js";

const EVERYONE = ["app", "a", "b"];

export default scenario({
  name: "brokers-down",
  claim: "With both brokers down, writes succeed, and their events drain when the brokers return.",
  config: workOrders(),
  mode: "free",
  relays: 2,
  actions: [
    ...down("rabbitmq", EVERYONE),
    ...down("kafka", EVERYONE),
    stage({ events: 20, aggregates: 20, everyMs: 10 }),
    runFor(200),
    countUnstamped(),
    heal(),
    drain(),
  ],
  expect: {
    distinct: 20,
    facts: (history) => {
      const succeeded = history.transactions.filter(({ outcome, error }) => outcome === "committed" && !error).length;
      const unstamped = observed(history, "unstamped");
      return [
        fact("all 20 requests succeed", succeeded === 20, succeeded),
        fact("their events wait in the outbox", unstamped === 20, unstamped),
      ];
    },
  },
});
