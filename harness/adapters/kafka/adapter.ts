import { serverOf } from "../../providers/cluster.js";
import type { Recipe } from "../../providers/recipe.js";
import type { Adapter } from "../adapter.js";
import type { BrokerHost } from "../broker.js";
import { emptyKafka } from "./admin.js";
import { kafkaContainers } from "./container.js";
import { KafkaHost } from "./host.js";
import { kafkaSource } from "./install.js";
import { localKafka } from "./local.js";
import { kafka } from "./product.js";
import { addScramUser, type KafkaChoice, type KafkaDetails } from "./sasl.js";
import { KAFKA_VERSION } from "./settings.js";

export const kafkaRecipe: Recipe<KafkaDetails, KafkaChoice> = {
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

export const kafkaAdapter: Adapter<BrokerHost, KafkaChoice> = {
  recipes: [kafkaRecipe],
  async start(provider, choice) {
    const server = serverOf(await provider.start(kafkaRecipe, choice));
    if (server.sasl) await addScramUser(server.address, server.sasl);
    return new KafkaHost(server, server.sasl);
  },
};
