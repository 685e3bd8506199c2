import type { Cluster } from "./server.js";

/** Clusters of one recipe that are started ahead of need. */
export class WarmPool {
  readonly #stock: Promise<Cluster>[] = [];
  readonly #dead = new WeakSet<Cluster>();

  constructor(
    private readonly start: () => Promise<Cluster>,
    private readonly size: number,
  ) {}

  /** A new cluster, which is not in the pool. */
  started(): Promise<Cluster> {
    return this.start().then((cluster) => {
      cluster.died.catch(() => this.#dead.add(cluster));
      return cluster;
    });
  }

  /** Adds a cluster that is on its way to being ready. */
  put(cluster: Promise<Cluster>): void {
    cluster.catch(() => {});
    this.#stock.push(cluster);
  }

  /** Starts clusters until the pool is full, and gives the one that will be taken next. */
  async fill(): Promise<Cluster> {
    while (this.#stock.length < this.size) this.put(this.started());
    return (await Promise.all(this.#stock))[0] as Cluster;
  }

  /** A running cluster. Any that failed to start or died in the pool is passed over. */
  async take(): Promise<Cluster> {
    while (this.#stock.length > 0) {
      const cluster = await this.#stock.shift()?.catch(() => undefined);
      if (cluster && !this.#dead.has(cluster)) return cluster;
      await cluster?.stop();
    }
    return this.started();
  }
}
