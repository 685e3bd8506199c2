import {
  before,
  fact,
  failover,
  heal,
  network,
  runUntil,
  type Scenario,
  scenario,
  settle,
  stage,
} from "../harness/index.js";
import { answered, someEvents } from "./lib/failover.js";

const common = {
  name: "debezium-failover",
  tag: "debezium",
  mode: "free",
  config: "../fixtures/third-party/debezium/failover.ts",
} satisfies Partial<Scenario>;

/** Six events are committed on the old primary that the connector has not read, and six more on the new one. */
const promotion = {
  ...common,
  clusters: ["postgres"],
  timing: { recoveryMs: 30_000 },
  actions: [
    someEvents(),
    settle({ marked: true }),
    network("a", "postgres", "outage"),
    someEvents(),
    failover("postgres", "promote"),
    someEvents(),
    heal(),
  ],
} satisfies Partial<Scenario>;

const severalInFlight = {
  ...common,
  clusters: ["kafka"],
  actions: [
    stage({ events: 1 }),
    settle(),
    stage({ events: 5, perTransaction: 5 }),
    runUntil("a", before({ publish: 1 })),
    failover("kafka", "move-leader"),
  ],
} satisfies Partial<Scenario>;

export default [
  scenario({
    ...promotion,
    variant: "failover-slot",
    claim: "With slot.failover, Debezium loses nothing in a promotion.",
    expect: { distinct: 18 },
  }),
  scenario({
    ...promotion,
    variant: "plain-slot",
    claim: "Without it, Debezium stops with an error, and does not quietly skip what it had yet to read.",
    env: { FAILOVER_SLOT: "false" },
    timing: { recoveryMs: 15_000 },
    expect: {
      violations: ["progress"],
      distinct: 6,
      facts: ({ output }) => {
        const says = output.some(({ text }) => text.includes("offset is no longer available on the server"));
        return [fact("it says that its offset is no longer available", says, says)];
      },
    },
  }),
  scenario({
    ...severalInFlight,
    variant: "retries-reorder",
    claim: "With several requests in flight, the retries after a change of leader reorder an aggregate's events.",
    env: { IDEMPOTENT: "false" },
    expect: { violations: ["order"], distinct: 6, facts: (history) => [answered(history, "NOT_LEADER_OR_FOLLOWER")] },
  }),
  scenario({
    ...severalInFlight,
    variant: "idempotent",
    claim: "An idempotent producer keeps their order.",
    expect: { sends: 6, distinct: 6, facts: (history) => [answered(history, "NOT_LEADER_OR_FOLLOWER")] },
  }),
];
