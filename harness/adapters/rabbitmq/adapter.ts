import { serverOf } from "../../providers/cluster.js";
import type { Recipe } from "../../providers/recipe.js";
import type { Adapter } from "../adapter.js";
import type { BrokerHost } from "../broker.js";
import { RabbitCluster } from "./cluster.js";
import { rabbitContainers } from "./container.js";
import { RabbitHost } from "./host.js";
import { rabbitSource } from "./install.js";
import { localRabbit } from "./local.js";
import { rabbitmq } from "./product.js";
import type { RabbitChoice, RabbitDetails } from "./settings.js";

export const rabbitRecipe: Recipe<RabbitDetails, RabbitChoice> = {
  name: "rabbitmq",
  title: rabbitmq.title,
  image: { repository: "rabbitmq", tag: "4.1" },
  source: rabbitSource,
  local: localRabbit,
  containers: rabbitContainers,
  // AMQP cannot list what a borrower declared, so a used broker is replaced. The spare covers the wait.
  warm: 2,
};

export const rabbitAdapter: Adapter<BrokerHost, RabbitChoice> = {
  recipes: [rabbitRecipe],
  async start(provider, choice, workers) {
    // Each worker has a virtual host, and `/` is kept for the runs that have the broker to themselves.
    const started = await provider.start(rabbitRecipe, choice, choice.nodes === 3 ? 1 : workers + 1);
    const cluster = choice.nodes === 3 ? new RabbitCluster(started.nodes, started.details.names) : undefined;
    await cluster?.untilFormed();
    return new RabbitHost(serverOf(started), cluster);
  },
};
