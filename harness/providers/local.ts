import { localKafka } from "../adapters/kafka/local.js";
import { localPostgres } from "../adapters/postgres/local.js";
import { localRabbit } from "../adapters/rabbitmq/local.js";
import { localToxiproxy } from "../adapters/toxiproxy/local.js";
import { ServiceError } from "../model/errors.js";
import type { Progress } from "../system/programs.js";
import type { Provider, ServiceChoice } from "./provider.js";
import { Scope } from "./scope.js";

/** Runs the services as child processes, from installed programs or from ones it gets into the cache. */
export function localProvider(progress: Progress): Provider {
  const scope = new Scope(progress);
  const start = <T>(name: string, { image, version }: ServiceChoice, work: () => Promise<T>): Promise<T> =>
    scope.start(name, async () => {
      if (image) {
        const advice = "start a Docker engine and use the testcontainers provider, or give a version instead";
        throw new ServiceError(`the local provider cannot run the image ${image} for ${name}: ${advice}`);
      }
      if (version !== undefined && !/^\d+(\.\d+)*$/.test(version)) {
        throw new ServiceError(`the ${name} version must be numbers and dots, not ${JSON.stringify(version)}`);
      }
      return work();
    });
  return {
    name: "local",
    postgres: (choice) => start("Postgres", choice, () => localPostgres(scope, choice.version)),
    kafka: (choice) => start("Kafka", choice, () => localKafka(scope, choice.version)),
    rabbitmq: (choice, vhosts) => start("RabbitMQ", choice, () => localRabbit(scope, choice.version, vhosts)),
    toxiproxy: () => scope.start("Toxiproxy", () => localToxiproxy(scope)),
    close: () => scope.close(),
  };
}
