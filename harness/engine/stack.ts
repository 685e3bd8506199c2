import { setMaxListeners } from "node:events";
import { availableParallelism } from "node:os";
import pLimit, { type LimitFunction } from "p-limit";
import type { BrokerHost } from "../adapters/broker.js";
import { BROKERS } from "../adapters/brokers.js";
import { PostgresHost } from "../adapters/postgres/host.js";
import type { Broker, Config } from "../model/config.js";
import { brokersOf } from "../model/placeholders.js";
import type { Provider, Server, ToxiproxyServer } from "../providers/provider.js";
import { Turns } from "../system/turns.js";
import { waitFor } from "../system/wait.js";

/** What one run may use. */
export interface Lease {
  worker: number;
  database: PostgresHost;
  toxiproxy: ToxiproxyServer;
  brokers: Map<Broker, { host: BrokerHost; alone: boolean }>;
}

function memoised<T>(map: Map<string, T>, key: unknown, make: () => T): T {
  const text = JSON.stringify(key);
  const value = map.get(text) ?? make();
  map.set(text, value);
  return value;
}

/** The services of one invocation. Each starts when a run first needs it. */
export class Stack {
  readonly versions: Record<string, string> = {};
  /** Aborted when the invocation must stop: by the user, or because a service died. */
  readonly signal: AbortSignal;
  /** A start takes a whole core, and starts that crowd each other miss their deadlines. */
  readonly starting: LimitFunction = pLimit(availableParallelism());
  private readonly stopper = new AbortController();
  private readonly slots: LimitFunction;
  private readonly busy = new Set<number>();
  private readonly databases = new Map<string, Promise<PostgresHost>>();
  private readonly brokers = new Map<string, { host: Promise<BrokerHost>; turns: Turns }>();
  private readonly lanes = new Set<string>();
  private running = 0;
  private proxy: Promise<ToxiproxyServer> | undefined;

  constructor(
    readonly provider: Provider,
    readonly workers: number,
  ) {
    this.slots = pLimit(workers);
    this.signal = this.stopper.signal;
    setMaxListeners(0, this.signal);
  }

  /** Starts, side by side, everything that runs of these configs need. */
  async start(configs: Config[]): Promise<void> {
    const brokers = configs.flatMap((config) => brokersOf(config).map((name) => this.broker(name, config).host));
    await Promise.all([this.toxiproxy(), ...brokers, ...configs.map((config) => this.postgres(0, config))]);
  }

  /** Gives `work` a worker, and a turn to itself on the brokers in `alone` and on any that the config cannot share. */
  lease<T>(config: Config, alone: Broker[], work: (lease: Lease) => Promise<T>): Promise<T> {
    return this.slots(async () => {
      this.signal.throwIfAborted();
      let worker = 0;
      while (this.busy.has(worker)) worker++;
      this.busy.add(worker);
      const turns: (() => void)[] = [];
      try {
        const [postgres, toxiproxy] = await Promise.all([this.postgres(worker, config), this.toxiproxy()]);
        const brokers: Lease["brokers"] = new Map();
        for (const name of brokersOf(config)) {
          const broker = this.broker(name, config);
          const host = await broker.host;
          const use = { host, alone: alone.includes(name) || host.needsTurn(config) };
          turns.push(await broker.turns.take(use.alone));
          brokers.set(name, use);
        }
        this.signal.throwIfAborted();
        this.running += 1;
        return await work({ worker, database: postgres, toxiproxy, brokers }).finally(() => {
          this.running -= 1;
        });
      } finally {
        for (const end of turns) end();
        this.busy.delete(worker);
      }
    });
  }

  /** Runs with one seed would have the same event ids. Gives `work` the lowest number that none of them is using. */
  async withLane<T>(seed: number, work: (lane: number) => Promise<T>): Promise<T> {
    let lane = 0;
    while (this.lanes.has(`${seed}/${lane}`)) lane++;
    this.lanes.add(`${seed}/${lane}`);
    try {
      return await work(lane);
    } finally {
      this.lanes.delete(`${seed}/${lane}`);
    }
  }

  /** Makes every run end with `reason`. */
  abort(reason: Error): void {
    this.stopper.abort(reason);
  }

  async close(): Promise<void> {
    this.abort(new Error("the services were stopped"));
    // Runs end their own processes first. Whatever a stuck one leaves is the reaper's.
    await waitFor("the runs to end", 5000, () => this.running === 0).catch(() => {});
    const hosts = [...this.databases.values(), ...[...this.brokers.values()].map(({ host }) => host)];
    // A host that is still starting is not waited for: closing the provider ends it.
    const started = await Promise.allSettled(hosts.map((host) => Promise.race([host, undefined])));
    await Promise.allSettled(
      started.map(async (host) => {
        if (host.status !== "fulfilled") return;
        await host.value?.close();
        // The provider would stop them too, but one after another.
        await host.value?.server.stop();
      }),
    );
    await this.provider.close();
  }

  private watch(name: string, server: Pick<Server, "version" | "died">): void {
    this.versions[name] = server.version;
    server.died.catch((error) => this.abort(error));
  }

  private toxiproxy(): Promise<ToxiproxyServer> {
    this.proxy ??= this.provider.toxiproxy().then((server) => {
      this.watch("toxiproxy", server);
      return server;
    });
    return this.proxy;
  }

  private postgres(worker: number, { services }: Config): Promise<PostgresHost> {
    return memoised(this.databases, [worker, services.postgres], async () => {
      const server = await this.provider.postgres(services.postgres);
      this.watch("postgres", server);
      return new PostgresHost(server);
    });
  }

  private broker(name: Broker, { services }: Config): { host: Promise<BrokerHost>; turns: Turns } {
    return memoised(this.brokers, [name, services[name]], () => ({
      turns: new Turns(),
      host: BROKERS[name](this.provider, services[name], this.workers).then((host) => {
        this.watch(name, host.server);
        return host;
      }),
    }));
  }
}
