import { emptyKafka } from "../adapters/kafka/empty.js";
import { ServiceError } from "../model/errors.js";
import type { ServiceName } from "./images.js";
import { STANDING_VHOSTS } from "./keeper-link.js";
import type { Provider } from "./provider.js";
import { Shelf, type Stocked } from "./shelf.js";

export type Shelves = Record<ServiceName, Shelf>;

export function shelvesOf(provider: Provider): Shelves {
  return {
    postgres: new Shelf(() => provider.postgres({}), 2),
    kafka: new Shelf(() => provider.kafka({}), 1),
    // AMQP cannot list what a borrower declared, so a used broker is replaced. The spare covers the wait.
    rabbitmq: new Shelf(() => provider.rabbitmq({}, STANDING_VHOSTS), 2),
    toxiproxy: new Shelf(() => provider.toxiproxy(), 1),
  };
}

/** The servers that one invocation has borrowed. Nothing that it did to them reaches the next borrower. */
export class Loan {
  readonly #lent = new Map<number, { service: ServiceName; server: Promise<Stocked> }>();
  #ended = false;

  constructor(private readonly shelves: Shelves) {}

  take(service: ServiceName, handle: number): Promise<Stocked> {
    if (this.#ended) throw new ServiceError("the services were given back");
    const server = this.shelves[service].take();
    this.#lent.set(handle, { service, server });
    return server;
  }

  async act(action: "crash" | "revive" | "stop", handle: number): Promise<void> {
    const lent = this.#lent.get(handle);
    if (!lent) throw new ServiceError("the services were given back");
    // Kafka is kept for the next borrower.
    if (action !== "stop" || lent.service !== "kafka") await (await lent.server)[action]?.();
  }

  /**
   * Replaces what was lent. After a `tidy` end, Kafka is emptied instead, since a new JVM is slow at first.
   * After any other, the borrower's relays may still be writing to it.
   */
  end(tidy: boolean): void {
    if (this.#ended) return;
    this.#ended = true;
    let keepKafka = tidy;
    for (const { service, server } of this.#lent.values()) {
      if (service === "kafka" && keepKafka) {
        keepKafka = false;
        this.shelves.kafka.put(server.then((kafka) => this.#emptied(kafka)));
      } else server.then((used) => used.stop()).catch(() => {});
    }
    // A start that fails here is tried again, and reported, when the server is next taken.
    for (const { service } of this.#lent.values()) this.shelves[service].fill().catch(() => {});
    this.#lent.clear();
  }

  async #emptied(kafka: Stocked): Promise<Stocked> {
    try {
      await emptyKafka(kafka.address);
      return kafka;
    } catch {
      await kafka.stop();
      return this.shelves.kafka.started();
    }
  }
}
