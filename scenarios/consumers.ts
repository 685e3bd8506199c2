import {
  type Action,
  after,
  before,
  drain,
  fact,
  type History,
  kill,
  restart,
  runUntil,
  scenario,
  stage,
} from "../harness/index.js";
import { AUDIT, NOTIFICATIONS, REPEATING, TRIAGE, workOrders } from "./lib/work-orders.js";

const CONSUMERS = [AUDIT, TRIAGE, NOTIFICATIONS];

/** One new event. Its consumer is killed before the effect, and again between the effect and its ack. */
function killedTwice(consumer: string, aggregate: number): Action[] {
  const event = `agg-${aggregate} v1`;
  return [
    stage({ events: [aggregate], background: true }),
    runUntil(consumer, before({ event, service: "postgres" })),
    kill(consumer),
    restart(consumer),
    runUntil(consumer, before({ event, operation: "acknowledge" })),
    kill(consumer),
    restart(consumer),
    runUntil(consumer, after({ event, operation: "acknowledge" })),
  ];
}

const deliveries = ({ receipts }: History, consumer: string, event: number): number =>
  receipts.filter(({ actor, events }) => actor === consumer && events.includes(event)).length;

export default [
  scenario({
    name: "consumers",
    variant: "deduplicating",
    claim: "With relays and consumers killed, consumers that deduplicate by eventId apply each event exactly once.",
    config: workOrders({ consumers: CONSUMERS }),
    mode: "free",
    actions: [
      ...CONSUMERS.flatMap(({ name }, index) => killedTwice(name, index + 1)),
      stage({ events: 10, aggregates: 10 }),
      runUntil("a", after({ ack: 5, on: "kafka" })),
      kill("a"),
      restart("a"),
      drain(),
    ],
    expect: {
      distinct: 13,
      facts: (history) =>
        CONSUMERS.map(({ name }, event) => {
          const times = deliveries(history, name, event);
          return fact(`${name} is handed its event again after each kill`, times >= 3, `${times} deliveries`);
        }),
    },
  }),
  scenario({
    name: "consumers",
    variant: "not-deduplicating",
    claim: "A consumer that does not deduplicate applies an event twice when it is killed before its ack.",
    config: workOrders({ consumers: [REPEATING] }),
    mode: "free",
    actions: [...killedTwice(REPEATING.name, 1), drain()],
    expect: { sends: 1, violations: ["effects-once"] },
  }),
];
