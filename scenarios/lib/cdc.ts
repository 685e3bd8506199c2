import type { Scenario } from "../../harness/index.js";

type Variant = Pick<Scenario, "variant" | "tag" | "config" | "mode">;

/** These relays confirm positions beside their publishes, and Debezium on a timer, so the order of steps is not fixed. */
const both = (typescript: string, debezium: string): Variant[] => [
  { variant: "typescript", mode: "free", config: `../fixtures/${typescript}` },
  { variant: "debezium", mode: "free", config: `../fixtures/third-party/debezium/${debezium}`, tag: "debezium" },
];

export const ON_AN_OUTBOX = both("relays/replication/kafka.yaml", "crashtest.yaml");
export const ON_A_PLAIN_TABLE = both("cdc/plain-table.yaml", "plain-table.yaml");
