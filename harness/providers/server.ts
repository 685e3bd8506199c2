// What a provider hands over, and what a config asks of it.

/** A TCP address on this machine. The host is always 127.0.0.1. */
export interface Address {
  host: string;
  port: number;
}

export interface Credentials {
  user: string;
  password: string;
}

/** A running server. It is ready for clients when the provider hands it over. */
export interface Server {
  /** For the harness's direct connections. A server that advertises an address advertises exactly this one. */
  address: Address;
  /** `host:port` of the same listener, as Toxiproxy and the other nodes reach it. */
  upstream: string;
  version: string;
  /** Rejects with a `ServiceError` that quotes the server's last output if it dies unasked or runs out of disk. */
  died: Promise<never>;
  /** SIGKILLs every process of the server and waits until they are gone. Its data stays. */
  crash(): Promise<void>;
  /** Starts a crashed server again, at the same address, and waits until it serves clients. */
  revive(): Promise<void>;
  /** Runs the product's own command-line tool against this node, and gives its output. Only some recipes have one. */
  control?: ((...words: string[]) => Promise<string>) | undefined;
  /** Ends the server and removes its data. */
  stop(): Promise<void>;
}

export interface DatabaseServer extends Server {
  /** A superuser. */
  credentials: Credentials;
}

export type NonEmpty<T> = [T, ...T[]];

/**
 * The servers that one recipe started. A provider can only crash and revive a node. Whatever takes the product's own
 * protocol, such as finding a leader or promoting a standby, is for its adapter to do.
 */
export interface Cluster<Details extends object = object> {
  /** In the recipe's order. */
  nodes: NonEmpty<Server>;
  /** What the recipe made up for its clients, such as credentials. */
  details: Details;
  /** Rejects when any node's `died` does. */
  died: Promise<never>;
  stop(): Promise<void>;
}

/** A config's `services.NAME`. With no key set, it asks for the pinned build. */
export interface ServiceChoice {
  /** Only the Testcontainers provider can honour it. */
  image?: string | undefined;
  version?: string | undefined;
}
