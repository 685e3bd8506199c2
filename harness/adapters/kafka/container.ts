import type { ContainerNode, Layout, Order } from "../../providers/recipe.js";
import type { NonEmpty } from "../../providers/server.js";
import { uniqueName } from "../../system/docker.js";
import { type KafkaChoice, type KafkaDetails, type KafkaNode, kafkaNodes } from "./nodes.js";
import { CLUSTER_ID, HEAP_FLAGS, JVM_FLAGS } from "./settings.js";

function containerOf(image: string, host: string, { port, saslPort, properties, serves }: KafkaNode): ContainerNode {
  const variables = Object.entries({ ...properties, "log.dirs": "/tmp/kafka-data" }).map(([name, value]) => [
    `KAFKA_${name.toUpperCase().replaceAll(".", "_").replaceAll("-", "___")}`,
    `${value}`,
  ]);
  // The protocol does not tell a broker's version.
  const version = /:([\w.-]+)(@|$)/.exec(image)?.[1] ?? "latest";
  return {
    host,
    image,
    port,
    // The broker calls its own advertised address to end a transaction, so the port is the same inside and out.
    innerPort: port,
    morePorts: saslPort ? [saslPort] : undefined,
    env: {
      ...Object.fromEntries(variables),
      CLUSTER_ID,
      KAFKA_HEAP_OPTS: HEAP_FLAGS.join(" "),
      KAFKA_JVM_PERFORMANCE_OPTS: JVM_FLAGS.join(" "),
      KAFKA_LOG4J_ROOT_LOGLEVEL: "WARN",
    },
    probe: async (address) => ((await serves(address)) ? version : undefined),
  };
}

export async function kafkaContainers(
  image: string,
  order: Order<KafkaChoice>,
): Promise<Layout<ContainerNode, KafkaDetails>> {
  const controllerHost = uniqueName("kafka-controller");
  const { nodes, details } = await kafkaNodes(order, { bind: "", controllerHost });
  const made = nodes.map((node) =>
    containerOf(image, node.role === "broker" ? uniqueName("kafka") : controllerHost, node),
  );
  return { nodes: made as NonEmpty<ContainerNode>, details };
}
