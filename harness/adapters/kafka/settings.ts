import { connect } from "node:net";
import type { Address } from "../../providers/server.js";
import { type SaslListener, saslProperties } from "./sasl.js";

export const KAFKA_VERSION = "4.3.1";
export const CLUSTER_ID = "b3V0Ym94LWNyYXNodGVzdA";

/** A broker lives for minutes on few cores, so starting fast matters more than its top speed. */
export const JVM_FLAGS = [
  "-XX:TieredStopAtLevel=1",
  "-XX:+UseSerialGC",
  "-XX:-UsePerfData",
  "-XX:+ExitOnOutOfMemoryError",
  "-Djava.awt.headless=true",
  "-Djava.net.preferIPv4Stack=true",
];
export const HEAP_FLAGS = ["-Xms256m", "-Xmx768m"];

interface Listeners {
  /** The host that the clients' listeners bind. They advertise loopback. */
  bind: string;
  port: number;
  sasl: SaslListener | undefined;
  controllerPort: number;
}

/** The properties of a node that is both broker and controller, for both providers. */
export function kafkaProperties({ bind, port, sasl, controllerPort }: Listeners): Record<string, string | number> {
  const listeners = (host: string): string =>
    `PLAINTEXT://${host}:${port}${sasl ? `,SASL://${host}:${sasl.port}` : ""}`;
  return {
    ...(sasl && saslProperties(sasl)),
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.quorum.voters": `1@127.0.0.1:${controllerPort}`,
    "controller.listener.names": "CONTROLLER",
    listeners: `${listeners(bind)},CONTROLLER://127.0.0.1:${controllerPort}`,
    "advertised.listeners": listeners("127.0.0.1"),
    "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT",
    "inter.broker.listener.name": "PLAINTEXT",
    "auto.create.topics.enable": "false",

    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 100,
    // With group.protocol=consumer the broker picks the session, and a killed member keeps its partitions that long.
    "group.consumer.session.timeout.ms": 3000,
    "group.consumer.min.session.timeout.ms": 100,
    "group.consumer.heartbeat.interval.ms": 200,
    "group.consumer.min.heartbeat.interval.ms": 10,
    "group.consumer.assignment.interval.ms": 0,
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 250,

    // Runs make and delete thousands of topics.
    "log.initial.task.delay.ms": 100,
    "log.segment.delete.delay.ms": 500,
    "log.index.size.max.bytes": 1 << 18,
    "log.cleaner.dedupe.buffer.size": 1 << 21,
    // A relay may stamp its messages with any time, and none may expire before it is read back.
    "log.retention.ms": -1,

    "num.network.threads": 2,
    "num.io.threads": 4,
    "background.threads": 2,
    // The only voter need not wait for rivals before it elects itself.
    "controller.quorum.election.timeout.ms": 100,
    "broker.heartbeat.interval.ms": 200,
    // A revived broker waits this long for its old session to end. A live one is fenced if it stalls this long.
    "broker.session.timeout.ms": 3000,
  };
}

/** Metadata, version 4, for all topics. */
const METADATA_REQUEST = Buffer.from([0, 0, 0, 15, 0, 3, 0, 4, 0, 0, 0, 1, 0, 0, 255, 255, 255, 255, 0]);

/** Whether a reply to that request lists a broker, and a leader for every partition. */
function allLed(reply: Buffer): boolean {
  let at = 12;
  const skip = (bytes: number): number => {
    at += bytes;
    return at - bytes;
  };
  const int = (): number => reply.readInt32BE(skip(4));
  const string = (): number => skip(Math.max(0, reply.readInt16BE(skip(2))));

  if (int() !== 1) return false;
  // The broker's id, host, port and rack, the cluster's id and the controller's.
  for (const field of [int, string, int, string, string, int]) field();
  for (let topics = int(); topics > 0; topics--) {
    skip(2);
    string();
    skip(1);
    for (let partitions = int(); partitions > 0; partitions--) {
      skip(6);
      if (int() < 0) return false;
      skip(4 * int());
      skip(4 * int());
    }
  }
  return true;
}

/** Asks by hand, since kafkajs keeps timers spinning in its process after a connection has failed. */
export async function probeKafka(address: Address): Promise<boolean> {
  const socket = connect(address).setTimeout(5000, () => socket.destroy());
  socket.write(METADATA_REQUEST);
  let reply = Buffer.alloc(0);
  for await (const chunk of socket) {
    reply = Buffer.concat([reply, chunk]);
    if (reply.length >= 4 && reply.length >= 4 + reply.readInt32BE(0)) return allLed(reply);
  }
  return false;
}
