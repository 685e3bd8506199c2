import type { Admin } from "kafkajs";
import pLimit from "p-limit";
import { type Config, sinkName } from "../../model/config.js";
import { mentions } from "../../model/placeholders.js";
import type { Server } from "../../providers/server.js";
import { waitFor } from "../../system/wait.js";
import type { BrokerHost, BrokerRun, Visit } from "../broker.js";
import { KafkaConnection } from "./connection.js";
import { TopicReader } from "./read-back.js";
import { KafkaClientState, KafkaWire } from "./wire.js";

const SETTLE_MS = 60_000;

/**
 * A topic's name may be fixed in the relay's code, so runs that go side by side share the topic. Each reads from where
 * it ended when the run began, and keeps only its own events. One with Kafka consumers gets a new topic and a turn.
 */
export class KafkaHost implements BrokerHost {
  readonly secrets = [];
  private readonly partitions = new Map<string, number>();
  private readonly oneAtATime = pLimit(1);

  constructor(readonly server: Server) {}

  needsTurn({ consumers, sinks }: Config): boolean {
    const differs = sinks.some(
      ({ kafka }) => kafka && (this.partitions.get(kafka.topic) ?? kafka.partitions) !== kafka.partitions,
    );
    return mentions(consumers, "kafka.") || differs;
  }

  async open({ config, sinks, alone, recogniser, onMessage }: Visit): Promise<BrokerRun> {
    const connection = new KafkaConnection(this.server.address);
    const readers: (() => Promise<void>)[] = [];
    for (const sink of sinks) {
      if (!sink.kafka) continue;
      const { topic, partitions } = sink.kafka;
      await this.oneAtATime(() => this.ensure(topic, partitions, alone && this.needsTurn(config)));
      const reader = new TopicReader(connection, topic, this.partitions.get(topic) ?? partitions);
      await waitFor(`a leader for each partition of ${topic}`, SETTLE_MS, () => reader.skipToEnd().then(() => true));
      readers.push(async () => {
        const read = (): Promise<boolean> => reader.read((message) => onMessage(sink, message)).then(() => true);
        // After a restart the broker answers before it leads its partitions again.
        await waitFor(`Kafka to serve ${topic}`, SETTLE_MS, read);
      });
    }
    const sinksOf = (topic: string): string[] => sinks.filter(({ kafka }) => kafka?.topic === topic).map(sinkName);
    return {
      values: ({ host, port }) => ({ "kafka.brokers": `${host}:${port}`, "kafka.host": host, "kafka.port": `${port}` }),
      wires: (gate) => {
        const state = new KafkaClientState(sinksOf, this.server.address, gate);
        return () => new KafkaWire(recogniser, state);
      },
      read: async () => {
        for (const read of readers) await read();
      },
      close: async () => connection.close(),
    };
  }

  async close(): Promise<void> {}

  private async ensure(topic: string, numPartitions: number, anew: boolean): Promise<void> {
    if (this.partitions.has(topic) && !anew) return;
    await this.administer(async (admin) => {
      // Standing services may hold the topic from an earlier invocation.
      if ((await admin.listTopics()).includes(topic)) {
        await admin.deleteTopics({ topics: [topic] });
        await waitFor(`the old ${topic} to go`, SETTLE_MS, async () => !(await admin.listTopics()).includes(topic));
      }
      const configEntries = [{ name: "compression.type", value: "uncompressed" }];
      await admin.createTopics({ waitForLeaders: false, topics: [{ topic, numPartitions, configEntries }] });
    });
    this.partitions.set(topic, numPartitions);
  }

  /** An idle kafkajs connection spins a timer, so none is kept. */
  private async administer(work: (admin: Admin) => Promise<void>): Promise<void> {
    const { Kafka, logLevel } = (await import("kafkajs")).default;
    const { host, port } = this.server.address;
    const admin = new Kafka({
      brokers: [`${host}:${port}`],
      logLevel: logLevel.NOTHING,
      connectionTimeout: 10_000,
    }).admin();
    try {
      await admin.connect();
      await work(admin);
    } finally {
      await admin.disconnect();
    }
  }
}
