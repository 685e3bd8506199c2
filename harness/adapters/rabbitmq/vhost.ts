import { type Channel, type ChannelModel, connect } from "amqplib";
import type { Address, Credentials } from "../../providers/server.js";
import { within } from "../../system/wait.js";
import { REFUSING_EXCHANGE } from "./wire.js";

const ignore = (): void => {};

/** A direct connection to one virtual host. It connects again after the broker has been away. */
export class Vhost {
  /** Identifies the sinks that the last run left declared. */
  declaredFor: string | undefined;
  /** Names that have been declared here, by the harness or through a gate. */
  readonly own = { exchange: new Set<string>(), queue: new Set<string>() };
  readonly others = { exchange: new Set<string>(), queue: new Set<string>() };
  private connection: Promise<ChannelModel> | undefined;
  private current: Promise<Channel> | undefined;

  constructor(
    private readonly address: () => Address,
    private readonly credentials: Credentials,
    readonly name: string,
  ) {}

  /** Does `work` on a channel. An error closes the channel, and the next call opens another. */
  use<T>(what: string, work: (channel: Channel) => Promise<T>): Promise<T> {
    this.current ??= this.openChannel();
    return within(`RabbitMQ to ${what}`, 30_000, this.current.then(work));
  }

  async declareRefuser(): Promise<void> {
    await this.use("declare the full queue", async (channel) => {
      await channel.assertExchange(REFUSING_EXCHANGE, "fanout");
      await channel.assertQueue(REFUSING_EXCHANGE, { maxLength: 0, arguments: { "x-overflow": "reject-publish" } });
      await channel.bindQueue(REFUSING_EXCHANGE, REFUSING_EXCHANGE, "");
    });
  }

  async remove(names: Vhost["own"]): Promise<void> {
    // The broker reserves `amq.` for its own exchanges and for the queues that it names.
    const removable = (set: Set<string>): string[] => [...set].filter((name) => name && !name.startsWith("amq."));
    for (const queue of removable(names.queue)) {
      // Another connection's exclusive queue is locked, and goes when that connection does.
      await this.use("delete a queue", (channel) => channel.deleteQueue(queue)).catch((error) => {
        if (error.code !== 405) throw error;
      });
    }
    for (const exchange of removable(names.exchange)) {
      await this.use("delete an exchange", (channel) => channel.deleteExchange(exchange));
    }
    names.queue.clear();
    names.exchange.clear();
  }

  /** Has the next run connect and declare everything anew. */
  async reset(): Promise<void> {
    await this.close();
    [this.declaredFor, this.connection, this.current] = [undefined, undefined, undefined];
  }

  async close(): Promise<void> {
    await this.connection?.then((connection) => connection.close()).catch(ignore);
  }

  private async openChannel(): Promise<Channel> {
    const forget = (): void => {
      this.current = undefined;
    };
    try {
      this.connection ??= this.connect();
      const channel = await (await this.connection).createChannel();
      return channel.on("error", ignore).on("close", forget);
    } catch (error) {
      this.connection = undefined;
      forget();
      throw error;
    }
  }

  private async connect(): Promise<ChannelModel> {
    const [address, credentials] = [this.address(), this.credentials];
    const options = {
      hostname: address.host,
      port: address.port,
      username: credentials.user,
      password: credentials.password,
    };
    const connection = await connect({ ...options, vhost: encodeURIComponent(this.name) }, { noDelay: true });
    return connection.on("error", ignore).on("close", () => {
      this.connection = undefined;
    });
  }
}
