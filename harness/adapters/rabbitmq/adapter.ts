import { serverOf } from "../../providers/cluster.js";
import type { Recipe } from "../../providers/recipe.js";
import type { Adapter } from "../adapter.js";
import type { BrokerHost } from "../broker.js";
import { rabbitContainers } from "./container.js";
import { RabbitHost } from "./host.js";
import { rabbitSource } from "./install.js";
import { localRabbit } from "./local.js";
import { rabbitmq } from "./product.js";
import type { RabbitDetails } from "./settings.js";

export const rabbitRecipe: Recipe<RabbitDetails> = {
  name: "rabbitmq",
  title: rabbitmq.title,
  image: { repository: "rabbitmq", tag: "4.1" },
  source: rabbitSource,
  local: localRabbit,
  containers: rabbitContainers,
  // AMQP cannot list what a borrower declared, so a used broker is replaced. The spare covers the wait.
  warm: 2,
};

export const rabbitAdapter: Adapter<BrokerHost> = {
  recipes: [rabbitRecipe],
  // Each worker has a virtual host, and `/` is kept for the configs that cannot be told one.
  start: async (provider, choice, workers) =>
    new RabbitHost(serverOf(await provider.start(rabbitRecipe, choice, workers + 1))),
};
