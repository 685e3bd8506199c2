import {
  after,
  applied,
  before,
  drain,
  fact,
  kill,
  ready,
  restart,
  runUntil,
  type StepName,
  scenario,
  settle,
  stage,
  start,
} from "../harness/index.js";
import { publishesByRelay } from "./lib/facts.js";
import { observed, observedAll } from "./lib/observed.js";
import { PATIENT } from "./lib/relays.js";
import { countUnstamped, workOrders } from "./lib/work-orders.js";

/** The steps of a batch of two, between its claim and its COMMIT: RabbitMQ, Kafka, RabbitMQ, Kafka, the stamps. */
const STEPS: StepName[] = [{ publish: 1 }, { publish: 2 }, { publish: 3 }, { publish: 4 }, { query: "UPDATE" }];
/** The relay takes one step at a time, so the point after a step is the point before the next. */
const POINTS = [
  applied({ statement: "SELECT" }),
  ...STEPS.flatMap((step) => [before(step), applied(step)]),
  before({ query: "COMMIT" }),
];

const common = { name: "dual-broker", config: workOrders(), env: PATIENT };

export default [
  scenario({
    ...common,
    variant: "every-point",
    claim: "A kill at any point from the claim to the COMMIT rolls back the stamps, and both brokers get every event.",
    actions: [
      stage({ events: 2, aggregates: 2 }),
      ...POINTS.flatMap((point) => [runUntil("a", point), kill("a"), countUnstamped(), restart("a")]),
      drain(),
    ],
    expect: {
      distinct: 2,
      facts: (history) => {
        const rolledBack = observedAll(history, "unstamped").filter((rows) => rows === 2).length;
        return [fact(`all ${POINTS.length} kills leave both rows unstamped`, rolledBack === POINTS.length, rolledBack)];
      },
    },
  }),
  scenario({
    ...common,
    variant: "between-brokers",
    claim: "When a replica is killed between the two brokers, the other one sends the whole batch to both.",
    actions: [
      stage({ events: 10, aggregates: 10 }),
      runUntil("a", after({ ack: 4, on: "rabbitmq" })),
      start("b"),
      ready("b"),
      kill("a"),
      countUnstamped(),
      settle(),
      drain(),
    ],
    expect: {
      distinct: 10,
      facts: (history) => {
        const [unstamped, byB] = [observed(history, "unstamped"), publishesByRelay(history)[1]];
        const sends = history.sinks.map(({ sends }) => sends.length).join(" and ");
        return [
          fact("the kill leaves all 10 rows unstamped", unstamped === 10, unstamped),
          fact("replica b makes all 20 publishes", byB === 20, byB),
          fact("RabbitMQ and Kafka hold 14 and 13 sends", sends === "14 and 13", sends),
        ];
      },
    },
  }),
];
