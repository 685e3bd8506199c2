import { Framer, type Framing } from "../../gate/framer.js";
import { type Piece, type Recogniser, type Reply, type Request, type Wire, WireError } from "../../gate/wire.js";
import type { EventRef } from "../../model/history.js";
import type { Address } from "../../providers/server.js";
import { afterFetched, afterShareFetched } from "./fetch.js";
import { errorName, readProduce, type Topics } from "./produce.js";
import { KafkaReader } from "./reader.js";

export const SIZED: Framing = { headBytes: 4, sizeAt: (bytes, at) => 4 + bytes.readInt32BE(at) };
const API = {
  produce: 0,
  fetch: 1,
  metadata: 3,
  offsetCommit: 8,
  joinGroup: 11,
  saslHandshake: 17,
  apiVersions: 18,
  endTxn: 26,
  groupHeartbeat: 68,
  shareFetch: 78,
};
const FLEXIBLE_FROM: Record<number, number> = {
  [API.produce]: 9,
  [API.fetch]: 12,
  [API.shareFetch]: 0,
  [API.metadata]: 9,
  [API.offsetCommit]: 8,
  [API.endTxn]: 3,
};

/** What the connections of one actor share: a client asks on one and acts on another. */
export class KafkaClientState {
  readonly topics: Topics;
  readonly uncommitted = new Map<string, Request[]>();
  readonly fetched = new Set<EventRef>();

  constructor(
    sinksOf: Topics["sinksOf"],
    /** Each broker's own address, and that of the gate's port for it. */
    readonly brokers: { advertised: Address; gate: Address }[],
    /** The listener requires a login. */
    readonly sasl = false,
  ) {
    this.topics = { names: new Map(), sinksOf };
  }
}

interface Awaited {
  key: number;
  version: number;
  readReply?: (reader: KafkaReader) => Reply;
}

type Step = { request: Request } & Pick<Awaited, "readReply">;

/** In every version of every reply, a broker's host is followed by its port. */
function spell({ host, port }: Address): Buffer {
  const bytes = Buffer.from(`${host}....`);
  bytes.writeInt32BE(port, host.length);
  return bytes;
}

function startBody(reader: KafkaReader, { key, version }: Awaited): KafkaReader {
  reader.flexible = version >= (FLEXIBLE_FROM[key] ?? Number.POSITIVE_INFINITY);
  reader.tags();
  return reader;
}

/** Where a reply's addresses may begin. A record may hold the same bytes, and must stay as it is. */
function afterRecords(reply: Buffer, awaited: Awaited | undefined): number {
  const find = awaited?.key === API.fetch ? afterFetched : awaited?.key === API.shareFetch && afterShareFetched;
  return awaited && find ? find(startBody(new KafkaReader(reply, 8), awaited), awaited.version) : 0;
}

/** Splits a Kafka connection. Produce, EndTxn and OffsetCommit are steps. */
export class KafkaWire implements Wire {
  private readonly requests = new Framer(SIZED);
  private readonly replies = new Framer(SIZED);
  private readonly awaited = new Map<number, Awaited>();
  private fetching = false;
  private loggingIn = false;
  /** After version 0 of the SASL handshake, this many messages each way are bare tokens with no header. */
  private readonly tokens = { requests: 0, replies: 0 };

  constructor(
    private readonly recogniser: Recogniser,
    private readonly state: KafkaClientState,
  ) {}

  fromClient(chunk: Buffer): Piece[] {
    return Array.from(this.requests.push(chunk), (bytes) => this.request(bytes));
  }

  fromServer(chunk: Buffer): Piece[] {
    return Array.from(this.replies.push(chunk), (bytes) => this.reply(bytes));
  }

  private request(bytes: Buffer): Piece {
    if (this.tokens.requests > 0) {
      this.tokens.requests -= 1;
      this.tokens.replies += 1;
      return { bytes };
    }
    const reader = new KafkaReader(bytes, 4);
    const awaited: Awaited = { key: reader.int16(), version: reader.int16() };
    const correlation = reader.int32();
    reader.string();
    this.followLogin(reader, awaited);
    const step = this.step(startBody(reader, awaited), awaited);
    if (step?.request.expectsReply !== false) this.awaited.set(correlation, { ...awaited, ...step });
    const joins = awaited.key === API.joinGroup || awaited.key === API.groupHeartbeat;
    const subscribes = awaited.key === API.fetch && !this.fetching;
    this.fetching ||= subscribes;
    return { bytes, request: step?.request, notice: joins ? "joined-group" : subscribes ? "subscribed" : undefined };
  }

  private followLogin(reader: KafkaReader, { key, version }: Awaited): void {
    if (key === API.apiVersions || this.loggingIn) return;
    this.loggingIn = key === API.saslHandshake;
    if (this.loggingIn && !this.state.sasl) {
      throw new WireError(
        "it asks for a SASL login, which is off. Set services.kafka.sasl to true, and give it ${kafka.user} and ${kafka.password}",
      );
    }
    if (!this.loggingIn && this.state.sasl) throw new WireError("it does not log in, and services.kafka.sasl is true");
    if (this.loggingIn && version === 0) this.tokens.requests = reader.string() === "PLAIN" ? 1 : 2;
  }

  private step(reader: KafkaReader, { key, version }: Awaited): Step | undefined {
    const { uncommitted, topics } = this.state;
    if (key === API.produce) {
      const produce = readProduce(reader, version, topics, this.recogniser);
      if (produce.transaction !== null) {
        const requests = uncommitted.get(produce.transaction) ?? [];
        requests.push(produce.request);
        uncommitted.set(produce.transaction, requests);
      }
      return produce;
    }
    if (key === API.endTxn) return this.endTransaction(reader);
    return key === API.offsetCommit ? this.commitOffsets(version) : undefined;
  }

  private commitOffsets(version: number): Step {
    const { fetched } = this.state;
    const request: Request = {
      operation: "acknowledge",
      statement: "OffsetCommit",
      detail: "",
      events: [...fetched],
      expectsReply: true,
    };
    fetched.clear();
    const readReply = (from: KafkaReader): Reply => {
      from.skip(version >= 3 ? 4 : 0);
      const errors = from.structures(() => {
        from.skip(version >= 10 ? 16 : 0);
        if (version < 10) from.string();
        return from.structures(() => ({ partition: from.int32(), error: from.int16() }));
      });
      const failed = errors.flat().find(({ error }) => error !== 0);
      return { request, outcome: failed ? "error" : "ok", reply: failed && errorName(failed.error) };
    };
    return { request, readReply };
  }

  private endTransaction(reader: KafkaReader): Step | undefined {
    const transaction = String(reader.string());
    reader.skip(10);
    const publishes = this.state.uncommitted.get(transaction) ?? [];
    this.state.uncommitted.delete(transaction);
    if (reader.uint8() === 0) return undefined;
    const request: Request = {
      operation: "broker-commit",
      statement: "EndTxn",
      detail: transaction,
      events: publishes.flatMap(({ events }) => events),
      sinks: [...new Set(publishes.flatMap(({ sinks }) => sinks ?? []))],
      expectsReply: true,
    };
    const readReply = (from: KafkaReader): Reply => {
      from.skip(4);
      const error = from.int16();
      return { request, outcome: error === 0 ? "ok" : "error", reply: error === 0 ? "committed" : errorName(error) };
    };
    return { request, readReply };
  }

  private reply(original: Buffer): Piece {
    if (this.tokens.replies > 0) {
      this.tokens.replies -= 1;
      return { bytes: original };
    }
    const correlation = new KafkaReader(original, 4).int32();
    const awaited = this.awaited.get(correlation);
    this.awaited.delete(correlation);
    const bytes = this.readdress(original, awaited);
    if (awaited?.key === API.fetch) {
      const events = this.recogniser.eventsIn(original);
      for (const event of events) this.state.fetched.add(event);
      return { bytes, receipt: events.length > 0 ? { via: "kafka", events } : undefined };
    }
    if (awaited?.key === API.metadata && awaited.version >= 10) {
      this.learnTopics(startBody(new KafkaReader(bytes, 8), awaited));
    }
    return { bytes, replies: awaited?.readReply && [awaited.readReply(startBody(new KafkaReader(bytes, 8), awaited))] };
  }

  /** Points the client back at the gate, wherever a reply names a broker. */
  private readdress(original: Buffer, awaited: Awaited | undefined): Buffer {
    const named = this.state.brokers.filter(({ advertised }) => original.includes(spell(advertised)));
    if (named.length === 0) return original;
    const [bytes, start] = [Buffer.from(original), afterRecords(original, awaited)];
    for (const { advertised, gate } of named) {
      const broker = spell(advertised);
      for (let at = original.indexOf(broker, start); at >= 0; at = original.indexOf(broker, at + 1))
        spell(gate).copy(bytes, at);
    }
    return bytes;
  }

  private learnTopics(reader: KafkaReader): void {
    reader.skip(4);
    reader.structures(() => [reader.int32(), reader.string(), reader.int32(), reader.string()]);
    reader.string();
    reader.skip(4);
    reader.structures(() => {
      reader.skip(2);
      const [name, id] = [reader.string(), reader.take(16).toString("hex")];
      if (name !== null) this.state.topics.names.set(id, name);
      reader.skip(1);
      reader.structures(() => {
        reader.skip(14);
        for (let list = 0; list < 3; list++) reader.array(() => reader.int32());
      });
      reader.skip(4);
    });
  }
}
