import type { Channel, ConsumeMessage, Message } from "amqplib";
import { type SinkConfig, sinkName } from "../../model/config.js";
import type { Found, Visit } from "../broker.js";
import type { Vhost } from "./vhost.js";
import type { Topology } from "./wire.js";

const NOT_FOUND = 404;

interface RabbitSink extends NonNullable<SinkConfig["rabbitmq"]> {
  config: SinkConfig;
  queue: string;
  exchanges: string[];
  ownQueue: boolean;
  consumer?: { channel: Channel; tag: string } | undefined;
}

function foundIn({ content, fields, properties }: Message): Found {
  const text = (value: unknown): string =>
    typeof value === "object" && !Buffer.isBuffer(value) ? JSON.stringify(value) : String(value);
  return {
    destination: fields.exchange,
    key: Buffer.from(fields.routingKey),
    headers: Object.fromEntries(Object.entries(properties.headers ?? {}).map(([name, value]) => [name, text(value)])),
    body: content,
    messageId: properties.messageId,
    properties: [properties.messageId, properties.correlationId, properties.type, properties.replyTo].join(" "),
  };
}

/** One run's queues. Nothing is taken from them before the drain, so that a broker's crash finds them full. */
export class RabbitSinks implements Topology {
  private readonly sinks: RabbitSink[];
  private routed = true;
  /** Exchanges that exist, as far as the harness has seen. */
  private readonly exchanges = new Set<string>();

  constructor(
    private readonly vhost: Vhost,
    private readonly visit: Visit,
    /** The harness's queues are quorum queues. */
    private readonly replicated: boolean,
  ) {
    this.sinks = visit.sinks.flatMap((config) => {
      const { rabbitmq } = config;
      if (!rabbitmq) return [];
      const ownQueue = rabbitmq.queue === undefined || rabbitmq.declaredBy === "harness";
      const queue = rabbitmq.queue ?? `outbox-crashtest.sink.${sinkName(config)}`;
      return [{ ...rabbitmq, config, ownQueue, queue, exchanges: [rabbitmq.exchange ?? []].flat() }];
    });
  }

  get queues(): string[] {
    return this.sinks.map(({ queue }) => queue);
  }

  get routable(): boolean {
    return this.sinks.some((sink) => sink.exchanges.length > 0 && sink.ownQueue);
  }

  /** Declaring is slow, so what the harness declares stays from one run to the next. The rest is removed. */
  async prepare(): Promise<void> {
    const { vhost } = this;
    const signature = JSON.stringify(this.sinks);
    await vhost.remove(vhost.others);
    const fresh = vhost.declaredFor !== signature;
    vhost.declaredFor = undefined;
    if (fresh) {
      for (const { exchanges, queue } of this.sinks) {
        vhost.own.queue.add(queue);
        for (const exchange of exchanges) vhost.own.exchange.add(exchange);
      }
      await vhost.remove(vhost.own);
      await vhost.declareRefuser();
    }
    for (const sink of this.sinks) await this.declare(sink, fresh);
    vhost.declaredFor = signature;
  }

  sinksOf(exchange: string, routingKey: string): string[] {
    const direct = this.sinks.filter(
      (sink) => sink.exchanges.includes(exchange) || (exchange === "" && sink.queue === routingKey),
    );
    // Bindings that the relay made can lead anywhere.
    const possible = direct.length > 0 ? direct : this.sinks.filter((sink) => sink.declaredBy === "relay");
    return possible.map(({ config }) => sinkName(config));
  }

  declaring(kind: "exchange" | "queue", name: string): void {
    if (!this.vhost.own[kind].has(name)) this.vhost.others[kind].add(name);
  }

  async declared(exchange: string): Promise<void> {
    const waiting = this.sinks.filter((sink) => sink.exchanges.includes(exchange) && sink.declaredBy === "relay");
    this.exchanges.add(exchange);
    if (this.routed) for (const sink of waiting) await this.bind(sink, true);
  }

  async route(present: boolean): Promise<void> {
    this.routed = present;
    for (const sink of this.sinks) await this.bind(sink, present);
  }

  async read(): Promise<void> {
    for (const sink of this.sinks) {
      await this.vhost
        .use(`hand over ${sink.queue}`, (channel) =>
          this.replicated ? this.takeEach(sink, channel) : this.empty(sink, channel),
        )
        .catch((error) => {
          // A queue that the relay declares may not be there yet, or may have died with the broker.
          if (sink.ownQueue || error.code !== NOT_FOUND) throw error;
        });
    }
  }

  async close(): Promise<void> {
    if (!this.routed) this.vhost.declaredFor = undefined;
    for (const { consumer } of this.sinks) {
      await this.vhost.use(
        "stop delivering",
        async (channel) => consumer?.channel === channel && channel.cancel(consumer.tag),
      );
    }
  }

  private async declare(sink: RabbitSink, fresh: boolean): Promise<void> {
    const { exchanges, queue, type, declaredBy } = sink;
    await this.vhost.use(`declare ${queue}`, async (channel) => {
      for (const exchange of declaredBy === "harness" ? exchanges : []) {
        this.vhost.own.exchange.add(exchange);
        this.exchanges.add(exchange);
        if (fresh && !exchange.startsWith("amq.")) await channel.assertExchange(exchange, type);
      }
      if (!sink.ownQueue) return;
      this.vhost.own.queue.add(queue);
      const options = { arguments: this.replicated ? { "x-queue-type": "quorum" } : {} };
      await (fresh ? channel.assertQueue(queue, options) : channel.purgeQueue(queue));
    });
    if (fresh) await this.bind(sink, true);
  }

  private async bind({ exchanges, queue, bindingKey, ownQueue }: RabbitSink, present: boolean): Promise<void> {
    for (const exchange of exchanges.filter((one) => ownQueue && this.exchanges.has(one))) {
      await this.vhost.use(`change the binding of ${queue}`, (channel) =>
        present ? channel.bindQueue(queue, exchange, bindingKey) : channel.unbindQueue(queue, exchange, bindingKey),
      );
    }
  }

  /** In a cluster, a queue can count itself empty while its messages are still on their way from another node. */
  private async takeEach({ queue, config }: RabbitSink, channel: Channel): Promise<void> {
    const take = (): Promise<Message | false> => channel.get(queue, { noAck: true });
    for (let message = await take(); message; message = await take()) this.visit.onMessage(config, foundIn(message));
  }

  private async empty(sink: RabbitSink, channel: Channel): Promise<void> {
    if (sink.consumer?.channel !== channel) {
      const onMessage = (message: ConsumeMessage | null): void => {
        if (message) this.visit.onMessage(sink.config, foundIn(message));
        else sink.consumer = undefined;
      };
      sink.consumer = { channel, tag: (await channel.consume(sink.queue, onMessage, { noAck: true })).consumerTag };
    }
    // The queue sends its messages to the channel before it reports itself empty, and the channel passes them on before
    // it answers the second question.
    for (let emptyReplies = 0; emptyReplies < 2; ) {
      emptyReplies = (await channel.checkQueue(sink.queue)).messageCount === 0 ? emptyReplies + 1 : 0;
    }
  }
}
