// What pure code may know about the supported products. It imports nothing that touches the world.

const PRODUCTS = {
  postgres: { title: "Postgres", role: "database" },
  kafka: { title: "Kafka", role: "broker" },
  rabbitmq: { title: "RabbitMQ", role: "broker" },
} as const;

export type Service = keyof typeof PRODUCTS;

/** The product's name as its makers write it. */
export function titleOf(service: Service): string {
  return PRODUCTS[service].title;
}

export function isDatabase(service: Service | undefined): boolean {
  return service !== undefined && PRODUCTS[service].role === "database";
}

/** The database that holds a config's outbox. */
export function databaseOf(_config: object): "postgres" {
  return "postgres";
}

export const SERVICES = ["postgres", "kafka", "rabbitmq"] as const;
export const BROKERS = ["kafka", "rabbitmq"] as const;
