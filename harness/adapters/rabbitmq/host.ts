import type { Config } from "../../model/config.js";
import { mentions, type Values } from "../../model/placeholders.js";
import type { Address } from "../../providers/server.js";
import type { BrokerHost, BrokerRun, Visit } from "../broker.js";
import type { RabbitServer } from "./settings.js";
import { RabbitSinks } from "./sinks.js";
import { Vhost } from "./vhost.js";
import { AmqpWire } from "./wire.js";

/** Each worker has a virtual host. A config that cannot be told one gets `/`, and its own turn. */
export class RabbitHost implements BrokerHost {
  readonly secrets: string[];
  readonly front: RabbitServer;
  private readonly vhosts: Vhost[];

  constructor(readonly server: RabbitServer) {
    this.secrets = [server.credentials.password];
    this.front = server;
    this.vhosts = server.vhosts.map((name) => new Vhost(server, name));
  }

  needsTurn({ relay, stage, consumers, sidecars }: Config): boolean {
    const inDefaultVhost = (part: unknown): boolean =>
      mentions(part, "rabbitmq.port") && !mentions(part, "rabbitmq.vhost");
    return [relay, stage, ...consumers, ...sidecars].some(inDefaultVhost);
  }

  async open(visit: Visit): Promise<BrokerRun> {
    const vhost = this.vhosts[this.needsTurn(visit.config) ? 0 : visit.worker + 1];
    if (!vhost) throw new Error(`RabbitMQ has no virtual host for worker ${visit.worker}`);
    const sinks = new RabbitSinks(vhost, visit);
    await sinks.prepare();
    return {
      values: (address, secure) => this.values(address, vhost.name, secure ? "amqps" : "amqp"),
      wires: () => () => new AmqpWire(visit.recogniser, sinks),
      read: () => sinks.read(),
      route: sinks.routable ? (present) => sinks.route(present) : undefined,
      close: () => sinks.close(),
    };
  }

  /** Standing services outlive the invocation, and the next must find them empty. */
  async close(): Promise<void> {
    await Promise.allSettled(this.vhosts.map((vhost) => vhost.remove(vhost.others).finally(() => vhost.close())));
  }

  private values({ host, port }: Address, vhost: string, scheme: string): Values {
    const { user, password } = this.server.credentials;
    return {
      "rabbitmq.url": `${scheme}://${user}:${encodeURIComponent(password)}@${host}:${port}/${encodeURIComponent(vhost)}`,
      "rabbitmq.host": host,
      "rabbitmq.port": `${port}`,
      "rabbitmq.user": user,
      "rabbitmq.password": password,
      "rabbitmq.vhost": vhost,
    };
  }
}
