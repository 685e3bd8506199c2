import { joined, serverOf } from "../../providers/cluster.js";
import type { Recipe } from "../../providers/recipe.js";
import type { Server } from "../../providers/server.js";
import type { Adapter } from "../adapter.js";
import type { BrokerHost } from "../broker.js";
import { portPool } from "../toxiproxy/ports.js";
import { NetworkProxy } from "../toxiproxy/proxy.js";
import { toxiproxyRecipe } from "../toxiproxy/recipe.js";
import { emptyKafka } from "./admin.js";
import type { KafkaBroker } from "./brokers.js";
import { kafkaContainers } from "./container.js";
import { KafkaHost } from "./host.js";
import { kafkaSource } from "./install.js";
import { localKafka } from "./local.js";
import type { KafkaChoice, KafkaDetails } from "./nodes.js";
import { kafka } from "./product.js";
import { addScramUser } from "./sasl.js";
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

/** A broker's other listener. Under both providers it differs from the main one only in its port. */
function listenerOn({ address, upstream }: Server, port: number = address.port): KafkaBroker["front"] {
  return { address: { ...address, port }, upstream: upstream.replace(/\d+$/, `${port}`) };
}

export const kafkaAdapter: Adapter<BrokerHost, KafkaChoice> = {
  recipes: [kafkaRecipe],
  async start(provider, choice) {
    // The brokers of a cluster reach each other through a Toxiproxy of their own, which can cut one off.
    const network = choice.nodes === 3 ? await provider.start(toxiproxyRecipe, {}) : undefined;
    const account = portPool(network?.details.publishedPorts).open(3);
    const ports = network ? [await account.take(), await account.take(), await account.take()] : [];
    const replicateAt = network && ports.map(({ address }) => listenerOn(network.nodes[0], address.port).upstream);
    const cluster = await provider.start(kafkaRecipe, { ...choice, replicateAt });
    const { sasl, brokers } = cluster.details;
    const nodes = brokers.map(async ({ saslPort, replicationPort }, index): Promise<KafkaBroker> => {
      const [server, port] = [cluster.nodes[index] as Server, ports[index]];
      const { upstream } = listenerOn(server, replicationPort);
      const replication = network && port && (await NetworkProxy.createOn(network.nodes[0].address, port, upstream));
      return { server, front: listenerOn(server, saslPort), replication };
    });
    const host = new KafkaHost(serverOf(joined(cluster, network ? [network] : [])), await Promise.all(nodes), sasl);
    if (sasl) await addScramUser(host.server.address, sasl);
    return host;
  },
};
