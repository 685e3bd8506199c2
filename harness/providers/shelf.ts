import type { Server } from "./provider.js";

export type Stocked = Pick<Server, "address" | "version" | "died" | "stop"> & Partial<Pick<Server, "crash" | "revive">>;

/** Servers of one kind that are started ahead of need. */
export class Shelf {
  readonly #stock: Promise<Stocked>[] = [];
  readonly #dead = new WeakSet<Stocked>();

  constructor(
    private readonly start: () => Promise<Stocked>,
    private readonly size: number,
  ) {}

  /** A new server, which is not on the shelf. */
  started(): Promise<Stocked> {
    return this.start().then((server) => {
      server.died.catch(() => this.#dead.add(server));
      return server;
    });
  }

  /** Puts a server that is on its way to being ready on the shelf. */
  put(server: Promise<Stocked>): void {
    server.catch(() => {});
    this.#stock.push(server);
  }

  /** Starts servers until the shelf is full, and gives the one that will be taken next. */
  async fill(): Promise<Stocked> {
    while (this.#stock.length < this.size) this.put(this.started());
    return (await Promise.all(this.#stock))[0] as Stocked;
  }

  /** A running server. Any that failed to start or died on the shelf is passed over. */
  async take(): Promise<Stocked> {
    while (this.#stock.length > 0) {
      const server = await this.#stock.shift()?.catch(() => undefined);
      if (server && !this.#dead.has(server)) return server;
      await server?.stop();
    }
    return this.started();
  }
}
