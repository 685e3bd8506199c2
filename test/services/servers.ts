import { kafkaRecipe } from "../../harness/adapters/kafka/adapter.js";
import { postgresRecipe } from "../../harness/adapters/postgres/adapter.js";
import { rabbitRecipe } from "../../harness/adapters/rabbitmq/adapter.js";
import { toxiproxyRecipe } from "../../harness/adapters/toxiproxy/recipe.js";
import { serverOf } from "../../harness/providers/cluster.js";

/** Each starts one server with a provider. */
export const start = {
  postgres: (provider, choice = {}) => provider.start(postgresRecipe, choice).then(serverOf),
  kafka: (provider, choice = {}) => provider.start(kafkaRecipe, choice).then(serverOf),
  rabbitmq: (provider, choice = {}, vhosts = 1) => provider.start(rabbitRecipe, choice, vhosts).then(serverOf),
  toxiproxy: (provider) => provider.start(toxiproxyRecipe, {}).then(serverOf),
};
