import type { ContainerNode, Layout, Order } from "../../providers/recipe.js";
import { uniqueName } from "../../system/docker.js";
import { freePort } from "../../system/ports.js";
import { type KafkaChoice, type KafkaDetails, saslListener } from "./sasl.js";
import { CLUSTER_ID, HEAP_FLAGS, JVM_FLAGS, kafkaProperties, probeKafka } from "./settings.js";

export async function kafkaContainers(
  image: string,
  order: Order<KafkaChoice>,
): Promise<Layout<ContainerNode, KafkaDetails>> {
  // The broker calls its own advertised address to end a transaction, so the port is the same inside and out.
  const port = await freePort();
  const sasl = await saslListener(order);
  const listeners = { bind: "", port, sasl, controllerPort: 9093 };
  const properties = Object.entries({ ...kafkaProperties(listeners), "log.dirs": "/tmp/kafka-data" });
  const variables = properties.map(([name, value]) => [
    `KAFKA_${name.toUpperCase().replaceAll(".", "_").replaceAll("-", "___")}`,
    `${value}`,
  ]);
  // The protocol does not tell a broker's version.
  const version = /:([\w.-]+)(@|$)/.exec(image)?.[1] ?? "latest";
  const node: ContainerNode = {
    host: uniqueName("kafka"),
    image,
    port,
    innerPort: port,
    morePorts: sasl && [sasl.port],
    env: {
      ...Object.fromEntries(variables),
      CLUSTER_ID,
      KAFKA_HEAP_OPTS: HEAP_FLAGS.join(" "),
      KAFKA_JVM_PERFORMANCE_OPTS: JVM_FLAGS.join(" "),
      KAFKA_LOG4J_ROOT_LOGLEVEL: "WARN",
    },
    probe: async (address) => ((await probeKafka(address)) ? version : undefined),
  };
  return { nodes: [node], details: { sasl } };
}
