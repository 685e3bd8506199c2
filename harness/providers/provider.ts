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
  /** For the harness's direct connections. Kafka advertises exactly this address. */
  address: Address;
  /** `host:port` of the same listener, as Toxiproxy reaches it. */
  upstream: string;
  version: string;
  /** Rejects with a `ServiceError` that quotes the server's last output if it dies unasked or runs out of disk. */
  died: Promise<never>;
  /** SIGKILLs every process of the server and waits until they are gone. Its data stays. */
  crash(): Promise<void>;
  /** Starts a crashed server again, at the same address, and waits until it serves clients. */
  revive(): Promise<void>;
  /** Ends the server and removes its data. */
  stop(): Promise<void>;
}

export interface PostgresServer extends Server {
  /** A superuser. */
  credentials: Credentials;
}

export interface RabbitServer extends Server {
  /** Has every permission in every virtual host. */
  credentials: Credentials;
  /** `/` first, then the others, all empty. Runs that go side by side each take one. */
  vhosts: string[];
}

/** A port that Toxiproxy may listen on. */
export interface ProxyPort {
  /** `host:port` for Toxiproxy's `listen` field. */
  listen: string;
  /** Where this machine reaches the proxy. */
  address: Address;
  release(): void;
}

export interface ToxiproxyServer extends Pick<Server, "address" | "version" | "died" | "stop"> {
  /** The ports that `takePort` draws from, if it is in a container. */
  publishedPorts?: number[] | undefined;
  takePort(): Promise<ProxyPort>;
}

/** Another build of a service than the pinned one. */
export interface ServiceChoice {
  /** Only the Testcontainers provider can honour it. */
  image?: string | undefined;
  version?: string | undefined;
}

/** Gets and starts servers, each on free loopback ports. Every failure is a `ServiceError` that says what to do. */
export interface Provider {
  name: "local" | "testcontainers";
  /** May be called several times: runs that go side by side each have a Postgres server of their own. */
  postgres(choice: ServiceChoice): Promise<PostgresServer>;
  kafka(choice: ServiceChoice): Promise<Server>;
  rabbitmq(choice: ServiceChoice, vhosts: number): Promise<RabbitServer>;
  toxiproxy(): Promise<ToxiproxyServer>;
  /** Stops every server that is still running or starting, and removes whatever else the provider made. */
  close(): Promise<void>;
}
