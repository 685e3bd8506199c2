import { after, drain, fact, heal, repeatsOf, runFor, runUntil, scenario, stage } from "../harness/index.js";
import { observed } from "./lib/observed.js";
import { NO_RECOVERY } from "./lib/relays.js";
import { countUnstamped, down, workOrders } from "./lib/work-orders.js";

export default [
  scenario({
    name: "kafka-down",
    variant: "strict",
    claim: "A failed Kafka publish leaves the row staged, at the price of a repeat on RabbitMQ for each attempt.",
    config: workOrders(),
    mode: "free",
    relays: 2,
    actions: [
      ...down("kafka", ["a", "b"]),
      stage({ events: 10, aggregates: 10 }),
      runUntil("a", after({ ack: 2, on: "rabbitmq" })),
      runFor(1000),
      countUnstamped(),
      heal(),
      drain(),
    ],
    expect: {
      distinct: 10,
      facts: (history) => {
        const unstamped = observed(history, "unstamped");
        return [fact("all 10 rows stay staged through the outage", unstamped === 10, unstamped)];
      },
    },
    measure: (history) => {
      const repeats = repeatsOf(history).filter(({ sink }) => sink === "rabbitmq");
      const { at = 0, ended = 0 } = history.faults[0] ?? {};
      return [
        { name: "outage", value: Math.round((ended - at) / 1000), unit: "ms" },
        { name: "repeats on RabbitMQ", value: repeats.length, unit: "sends" },
        { name: "events repeated", value: new Set(repeats.map(({ event }) => event)).size, unit: "events" },
      ];
    },
  }),
  scenario({
    name: "kafka-down",
    variant: "best-effort",
    claim: "A relay that swallows a failed Kafka publish stamps the row, and the audit event is lost.",
    config: workOrders({ relay: "broken/best-effort-relay" }),
    mode: "free",
    timing: NO_RECOVERY,
    actions: [
      ...down("kafka", ["a"]),
      stage({ events: 3, aggregates: 3 }),
      runUntil("a", after({ query: "COMMIT" })),
      countUnstamped(),
      heal(),
      drain(),
    ],
    expect: {
      violations: ["no-loss"],
      facts: (history) => {
        const unstamped = observed(history, "unstamped");
        const held = history.sinks.map(({ sends }) => sends.filter(({ event }) => event < 3).length).join(" and ");
        return [
          fact("no row stays staged", unstamped === 0, unstamped),
          fact("of the 3 events, RabbitMQ and Kafka hold 3 and 0", held === "3 and 0", held),
        ];
      },
    },
  }),
];
