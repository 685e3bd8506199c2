import type { Recogniser, Wire } from "../gate/wire.js";
import type { Config, RawMessage, SinkConfig } from "../model/config.js";
import type { Values } from "../model/placeholders.js";
import type { Address, Server } from "../providers/server.js";

/** A message as it was read back from a sink. */
export interface Found extends RawMessage {
  /** The id in the place where this broker's users usually put it. */
  messageId?: string | undefined;
  /** The topic or exchange that it was published to. */
  destination: string;
  partition?: number | undefined;
  /** Other text that travels with the message, and may hold the event's id. */
  properties?: string | undefined;
}

export interface Visit {
  config: Config;
  /** The config's sinks on this broker. */
  sinks: SinkConfig[];
  /** Runs that go side by side have different workers. */
  worker: number;
  /** No other run uses the broker meanwhile. */
  alone: boolean;
  recogniser: Recogniser;
  onMessage(sink: SinkConfig, message: Found): void;
}

/** One run's use of a broker. Its sinks start empty. */
export interface BrokerRun {
  /** The placeholders for a client that reaches the broker at `address`, with TLS if it is `secure`. */
  values(address: Address, secure: boolean): Values;
  /** Makes the wires of one gate, which listens at `gate`. */
  wires(gate: Address): () => Wire;
  /** Reads, on a direct connection, every message that has reached a sink since the last call. */
  read(): Promise<void>;
  /** Takes the sinks' routes away or puts them back. Absent where a message cannot be unroutable. */
  route?: ((present: boolean) => Promise<void>) | undefined;
  close(): Promise<void>;
}

/** A running broker, shared by all runs. */
export interface BrokerHost {
  server: Server;
  /** The listener for the user's processes. */
  front: Pick<Server, "address" | "upstream">;
  secrets: string[];
  /** Whether runs of this config would see each other if they went side by side. */
  needsTurn(config: Config): boolean;
  open(visit: Visit): Promise<BrokerRun>;
  close(): Promise<void>;
}
