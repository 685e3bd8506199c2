// The nodes that a config asks for, with their ports and properties, for both providers.
import type { Address, Credentials, ServiceChoice } from "../../providers/server.js";
import { newCredentials } from "../../providers/source.js";
import { freePort, LOOPBACK } from "../../system/ports.js";
import { answers, servesAlone, servesInCluster } from "./metadata.js";
import { saslProperties } from "./sasl.js";
import { CLUSTER_PROPERTIES, COMMON_PROPERTIES } from "./settings.js";

export interface KafkaChoice extends ServiceChoice {
  sasl?: boolean | undefined;
  nodes?: 1 | 3 | undefined;
  /** For a cluster, the `host:port` at which each broker is reached by the others. */
  replicateAt?: string[] | undefined;
}

interface BrokerPorts {
  saslPort: number | undefined;
  replicationPort: number | undefined;
}

export interface KafkaDetails {
  sasl: Credentials | undefined;
  /** They are the first nodes. A cluster has one more, its controller. */
  brokers: BrokerPorts[];
}

export interface KafkaNode {
  id: number;
  role: "broker" | "controller";
  port: number;
  saslPort?: number | undefined;
  properties: Record<string, string | number>;
  serves(address: Address): Promise<boolean>;
}

/**
 * A single node is both broker and controller. A cluster's controller is a node of its own that no fault strikes, so that
 * leaders are still elected while two brokers are down. `bind` is the host that the listeners bind.
 */
export async function kafkaNodes(
  { sasl: wantsSasl, replicateAt }: KafkaChoice,
  { bind, controllerHost }: { bind: string; controllerHost: string },
): Promise<{ nodes: KafkaNode[]; details: KafkaDetails }> {
  const sasl = wantsSasl ? newCredentials() : undefined;
  const controller = { id: replicateAt ? replicateAt.length + 1 : 1, port: await freePort() };
  const shared = {
    ...COMMON_PROPERTIES,
    ...(replicateAt && CLUSTER_PROPERTIES),
    "controller.quorum.voters": `${controller.id}@${replicateAt ? controllerHost : LOOPBACK}:${controller.port}`,
    "controller.listener.names": "CONTROLLER",
    "listener.security.protocol.map":
      "PLAINTEXT:PLAINTEXT,SASL:SASL_PLAINTEXT,REPLICATION:PLAINTEXT,CONTROLLER:PLAINTEXT",
  };
  const [nodes, brokers]: [KafkaNode[], BrokerPorts[]] = [[], []];
  for (const peers of replicateAt ?? [undefined]) {
    const [port, saslPort] = [await freePort(), sasl && (await freePort())];
    const replicationPort = peers === undefined ? undefined : await freePort();
    const id = brokers.push({ saslPort, replicationPort });
    const forClients = (host: string): string =>
      `PLAINTEXT://${host}:${port}${saslPort ? `,SASL://${host}:${saslPort}` : ""}`;
    const inner = peers ? `REPLICATION://${bind}:${replicationPort}` : `CONTROLLER://${LOOPBACK}:${controller.port}`;
    const properties = {
      ...shared,
      ...(sasl && saslProperties(sasl)),
      "process.roles": peers ? "broker" : "broker,controller",
      "node.id": id,
      listeners: `${forClients(bind)},${inner}`,
      "advertised.listeners": forClients(LOOPBACK) + (peers ? `,REPLICATION://${peers}` : ""),
      "inter.broker.listener.name": peers ? "REPLICATION" : "PLAINTEXT",
    };
    nodes.push({ id, role: "broker", port, saslPort, properties, serves: peers ? servesInCluster : servesAlone });
  }
  if (replicateAt) {
    const listeners = `CONTROLLER://${bind}:${controller.port}`;
    const properties = { ...shared, "process.roles": "controller", "node.id": controller.id, listeners };
    nodes.push({ ...controller, role: "controller", properties, serves: answers });
  }
  return { nodes, details: { sasl, brokers } };
}
