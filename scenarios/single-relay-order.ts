import {
  type Action,
  after,
  applied,
  before,
  drain,
  fact,
  kill,
  labelOf,
  type Point,
  restart,
  runUntil,
  scenario,
  silence,
  stage,
  start,
} from "../harness/index.js";
import { PATIENT } from "./lib/relays.js";
import { workOrders } from "./lib/work-orders.js";

const common = { name: "single-relay-order", config: workOrders(), order: "per-aggregate" } as const;

/** The relay gives up on a query after one second, and Postgres on the relay's old session after three. */
const silentAt = (point: Point): Action[] => [
  stage({ events: 200, aggregates: 25 }),
  start("a", { TIMEOUT_MS: "1000", IDLE_TIMEOUT_MS: "3000" }),
  runUntil("a", point),
  silence("a"),
  drain(),
];

export default [
  scenario({
    ...common,
    variant: "kills",
    claim: "One polling relay keeps each aggregate's order through kills.",
    env: { ...PATIENT, BATCH_SIZE: "10" },
    actions: [
      stage({ events: 30, aggregates: 3 }),
      ...[
        after({ ack: 5, on: "rabbitmq" }),
        applied({ publish: 15, on: "kafka" }),
        before({ query: "COMMIT" }),
      ].flatMap((point) => [runUntil("a", point), kill("a"), restart("a")]),
      drain(),
    ],
    expect: { distinct: 30 },
  }),
  scenario({
    ...common,
    variant: "silent-link",
    claim:
      "One relay does reorder when its database link goes silent after a claim: the old backend keeps rows 1 to 100 " +
      "locked, and SKIP LOCKED hands it the next hundred.",
    mode: "free",
    relays: 0,
    actions: silentAt(applied({ statement: "SELECT" })),
    expect: {
      distinct: 200,
      violations: ["order"],
      facts: (history) => {
        const first = history.sinks[0]?.sends[0]?.event ?? -1;
        return [fact("row 101 is sent first", first === 100, `row ${first + 1}, ${labelOf(history, first)}`)];
      },
    },
  }),
];
