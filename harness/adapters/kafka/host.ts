import pLimit from "p-limit";
import { type Config, destinationsOf, readBack, sinkName } from "../../model/config.js";
import { mentions } from "../../model/placeholders.js";
import type { Server } from "../../providers/server.js";
import { waitFor } from "../../system/wait.js";
import type { BrokerHost, BrokerRun, Visit } from "../broker.js";
import { administer, removeTopics } from "./admin.js";
import { KafkaConnection } from "./connection.js";
import { TopicReader } from "./read-back.js";
import type { SaslListener } from "./sasl.js";
import { KafkaClientState, KafkaWire } from "./wire.js";

const SETTLE_MS = 60_000;

/**
 * A topic's name may be fixed in the relay's code, so runs that go side by side share the topic. Each reads from where
 * it ended when the run began, and keeps only its own events. One with Kafka consumers gets a new topic and a turn.
 */
export class KafkaHost implements BrokerHost {
  readonly secrets: string[];
  readonly front: BrokerHost["front"];
  private readonly partitions = new Map<string, number>();
  private readonly oneAtATime = pLimit(1);

  constructor(
    readonly server: Server,
    private readonly sasl?: SaslListener,
  ) {
    const { address, upstream } = server;
    this.secrets = sasl ? [sasl.password] : [];
    this.front = sasl
      ? { address: { ...address, port: sasl.port }, upstream: upstream.replace(/\d+$/, `${sasl.port}`) }
      : server;
  }

  needsTurn(config: Config): boolean {
    const differs = readBack(config).some(
      ({ kafka }) =>
        kafka &&
        [kafka.topic].flat().some((topic) => (this.partitions.get(topic) ?? kafka.partitions) !== kafka.partitions),
    );
    return mentions([config.consumers, config.sidecars], "kafka.") || differs;
  }

  async open({ config, sinks, alone, recogniser, onMessage }: Visit): Promise<BrokerRun> {
    const connection = new KafkaConnection(this.server.address);
    if (mentions(config.sidecars, "kafka.")) await this.removeAllTopics();
    const readers: (() => Promise<void>)[] = [];
    for (const { sink, topic } of sinks.flatMap((sink) => destinationsOf(sink).map((topic) => ({ sink, topic })))) {
      if (!sink.kafka) continue;
      const { partitions } = sink.kafka;
      await this.oneAtATime(() => this.ensure(topic, partitions, alone && this.needsTurn(config)));
      const reader = new TopicReader(connection, topic, this.partitions.get(topic) ?? partitions);
      await waitFor(`a leader for each partition of ${topic}`, SETTLE_MS, () => reader.skipToEnd().then(() => true));
      readers.push(async () => {
        const read = (): Promise<boolean> => reader.read((message) => onMessage(sink, message)).then(() => true);
        // After a restart the broker answers before it leads its partitions again.
        await waitFor(`Kafka to serve ${topic}`, SETTLE_MS, read);
      });
    }
    const sinksOf = (topic: string): string[] =>
      sinks.filter((sink) => destinationsOf(sink).includes(topic)).map(sinkName);
    return {
      values: ({ host, port }) => ({
        "kafka.brokers": `${host}:${port}`,
        "kafka.host": host,
        "kafka.port": `${port}`,
        ...(this.sasl && { "kafka.user": this.sasl.user, "kafka.password": this.sasl.password }),
      }),
      wires: (gate) => {
        const state = new KafkaClientState(sinksOf, this.front.address, gate, this.sasl !== undefined);
        return () => new KafkaWire(recogniser, state);
      },
      read: async () => {
        for (const read of readers) await read();
      },
      close: async () => connection.close(),
    };
  }

  async close(): Promise<void> {}

  /** A sidecar such as a schema registry keeps its state in a topic, and each run's must start with none. */
  private async removeAllTopics(): Promise<void> {
    await removeTopics(this.server.address);
    this.partitions.clear();
  }

  private async ensure(topic: string, numPartitions: number, anew: boolean): Promise<void> {
    if (this.partitions.has(topic) && !anew) return;
    await administer(this.server.address, async (admin) => {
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
}
