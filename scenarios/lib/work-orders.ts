// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the config's placeholders
import { type Action, type Broker, type ConfigInput, network, sql } from "../../harness/index.js";

type Consumer = NonNullable<ConfigInput["consumers"]>[number];

const program = (name: string): string[] => ["node", `../dist/fixtures/work-orders/${name}.js`];
const POSTGRES = { DATABASE_URL: "${postgres.url}" };
const RABBITMQ = { AMQP_URL: "${rabbitmq.url}" };
const KAFKA = { KAFKA_BROKERS: "${kafka.brokers}" };

/** The service in fixtures/work-orders, with its relay or a broken one, and any of its consumers. */
export function workOrders({ relay = "relay", consumers = [] as Consumer[] } = {}): ConfigInput {
  return {
    name: "work-orders",
    setup: { sql: ["../fixtures/work-orders/schema.sql"] },
    stage: {
      command: program("service"),
      env: { ...POSTGRES, PORT: "${instance.port}" },
      http: {
        url: "http://127.0.0.1:${instance.port}/work-orders",
        body: '{"id":"${event.id}","assetId":"${event.aggregate}","version":${event.version},"details":${event.payload}}',
      },
    },
    relay: {
      command: program(relay),
      env: { ...POSTGRES, ...RABBITMQ, ...KAFKA, OUTBOX_POLL_MS: 20, RETRY_MS: 100, RETRY_MAX_MS: 100 },
      ready: { log: "^ready" },
    },
    consumers,
    sinks: [{ rabbitmq: { exchange: "work-orders" } }, { kafka: { topic: "work-orders.audit" } }],
    promises: { order: "none", instances: 2 },
  };
}

const onRabbit = (name: string, file: string, effects: string): Consumer => ({
  name,
  command: program(file),
  env: { ...POSTGRES, ...RABBITMQ },
  effects,
});
const processedBy = (name: string): string => `SELECT event_id FROM processed_events WHERE consumer = '${name}'`;

export const AUDIT: Consumer = {
  name: "audit",
  command: program("consumers/audit"),
  env: { ...POSTGRES, ...KAFKA, SESSION_TIMEOUT_MS: 1000 },
  effects: "SELECT event_id FROM audit_log",
};
export const TRIAGE = onRabbit("triage", "consumers/triage", "TABLE assignments");
export const NOTIFICATIONS = onRabbit("notifications", "consumers/notifications", "TABLE notifications");
export const REPEATING = onRabbit("notifications", "broken/repeating-notifications", "TABLE notifications");
export const BOARD = onRabbit("board", "consumers/board", processedBy("board"));
export const TRUSTING_BOARD = onRabbit("trusting-board", "broken/trusting-board", processedBy("trusting-board"));

/** None of these actors can reach the broker, until `heal`. */
export const down = (broker: Broker, actors: string[]): Action[] =>
  actors.map((actor) => network(actor, broker, "outage"));

export const countUnstamped = (): Action =>
  sql("SELECT count(*)::int FROM outbox_events WHERE published_at IS NULL", "unstamped");
