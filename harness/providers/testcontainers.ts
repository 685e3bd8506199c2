import { kafkaContainer } from "../adapters/kafka/container.js";
import { postgresContainer } from "../adapters/postgres/container.js";
import { rabbitContainer } from "../adapters/rabbitmq/container.js";
import { toxiproxyContainer } from "../adapters/toxiproxy/container.js";
import type { Progress } from "../system/programs.js";
import { imageOf } from "./images.js";
import type { Provider } from "./provider.js";
import { Scope } from "./scope.js";

/** Runs the services from their official images. */
export function testcontainersProvider(progress: Progress): Provider {
  const scope = new Scope(progress);
  return {
    name: "testcontainers",
    postgres: (choice) => scope.start("Postgres", () => postgresContainer(scope, imageOf("postgres", choice))),
    kafka: (choice) => scope.start("Kafka", () => kafkaContainer(scope, imageOf("kafka", choice))),
    rabbitmq: (choice, vhosts) =>
      scope.start("RabbitMQ", () => rabbitContainer(scope, imageOf("rabbitmq", choice), vhosts)),
    toxiproxy: () => scope.start("Toxiproxy", () => toxiproxyContainer(scope, imageOf("toxiproxy"))),
    close: () => scope.close(),
  };
}
