import { serverOf } from "../../providers/cluster.js";
import type { Recipe } from "../../providers/recipe.js";
import type { Adapter } from "../adapter.js";
import type { BrokerHost } from "../broker.js";
import { kafkaContainers } from "./container.js";
import { emptyKafka } from "./empty.js";
import { KafkaHost } from "./host.js";
import { kafkaSource } from "./install.js";
import { localKafka } from "./local.js";
import { kafka } from "./product.js";
import { KAFKA_VERSION } from "./settings.js";

export const kafkaRecipe: Recipe = {
  name: "kafka",
  title: kafka.title,
  image: { repository: "apache/kafka", tag: KAFKA_VERSION },
  source: kafkaSource,
  local: localKafka,
  containers: kafkaContainers,
  warm: 1,
  // A new JVM is slow at first, so a used broker is worth keeping.
  reset: ({ nodes }) => emptyKafka(nodes[0].address),
};

export const kafkaAdapter: Adapter<BrokerHost> = {
  recipes: [kafkaRecipe],
  start: async (provider, choice) => new KafkaHost(serverOf(await provider.start(kafkaRecipe, choice))),
};
