import {
  excerpt,
  headerNames,
  KEY_LENGTH,
  type Recogniser,
  type Reply,
  type Request,
  WireError,
} from "../../gate/wire.js";
import type { RawMessage } from "../../model/config.js";
import type { EventRef, PublishedMessage } from "../../model/history.js";
import { LIMITS } from "../../model/limits.js";
import type { KafkaReader } from "./reader.js";
import { type Batch, CRC_OFFSET, readBatches, textOf } from "./records.js";

const ERRORS: Record<number, string> = {
  2: "CORRUPT_MESSAGE",
  3: "UNKNOWN_TOPIC_OR_PARTITION",
  5: "LEADER_NOT_AVAILABLE",
  6: "NOT_LEADER_OR_FOLLOWER",
  7: "REQUEST_TIMED_OUT",
  10: "MESSAGE_TOO_LARGE",
  19: "NOT_ENOUGH_REPLICAS",
  20: "NOT_ENOUGH_REPLICAS_AFTER_APPEND",
  45: "OUT_OF_ORDER_SEQUENCE_NUMBER",
  47: "INVALID_PRODUCER_EPOCH",
};
/** After these errors the batch may be in the log all the same. */
const UNDECIDED = [-1, 6, 7, 20, 46, 56];

export function errorName(code: number): string {
  return ERRORS[code] ?? `error ${code}`;
}

export interface Topics {
  /** Names by topic id, in hex. From version 13 a Produce names its topics by id. */
  names: Map<string, string>;
  sinksOf(topic: string): string[];
}

export interface Produce {
  request: Request;
  transaction: string | null;
  readReply(reader: KafkaReader): Reply;
}

function describe({ key, headers }: RawMessage, destination: string, events: EventRef[]): PublishedMessage {
  const text = key && textOf(key).slice(0, KEY_LENGTH);
  return { events, destination, key: text, headers: headerNames(headers), durable: true };
}

/** Reads a Produce request. `reader` holds the whole message, and stands after its header. */
export function readProduce(reader: KafkaReader, version: number, topics: Topics, recogniser: Recogniser): Produce {
  const topicIn = (from: KafkaReader): string =>
    version < 13 ? String(from.string()) : (topics.names.get(from.take(16).toString("hex")) ?? "an unknown topic");
  const transaction = version >= 3 ? reader.string() : null;
  const acks = reader.int16();
  reader.skip(4);
  let room: number = LIMITS.messageBytes;
  const messagesOf = ({ bytes, messages }: Batch): Batch["messages"] => {
    room -= bytes;
    if (room < 0) throw new WireError(`a request decompresses past the limit of ${LIMITS.messageBytes} bytes`);
    return messages;
  };
  const parts = reader
    .structures(() => {
      const topic = topicIn(reader);
      const sinks = topics.sinksOf(topic);
      return reader.structures(() => {
        const [partition, records] = [reader.int32(), reader.blob() ?? Buffer.alloc(0)];
        const messages = Array.from(readBatches(records), messagesOf).flat();
        const published = messages.map((message) => describe(message, topic, recogniser.eventsOf(sinks, message)));
        const events = published.flatMap((message) => message.events);
        const start = reader.offset - records.length;
        return { topic, sinks, partition, events, published, start, body: messages[0]?.body };
      });
    })
    .flat();
  // One request may also carry the same events to a topic that is no sink, and those are not attempts at a sink.
  const counted = parts.some(({ sinks }) => sinks.length > 0) ? parts.filter(({ sinks }) => sinks.length > 0) : parts;
  const request: Request = {
    operation: "publish",
    statement: [...new Set(parts.map(({ topic }) => topic))].join(", "),
    detail: excerpt(counted[0]?.body ?? Buffer.alloc(0)),
    events: counted.flatMap(({ events }) => events),
    sinks: [...new Set(parts.flatMap(({ sinks }) => sinks))],
    acks: transaction !== null ? "transaction" : acks === 0 ? "none" : acks === 1 ? "leader" : "all",
    messages: parts.flatMap(({ published }) => published),
    expectsReply: acks !== 0,
    // A wrong checksum makes the broker refuse that partition's batch, with an error that clients may retry.
    refusable: (events) => {
      const bytes = Buffer.from(reader.bytes);
      for (const part of parts) {
        if (!part.body || (events && !part.events.some((event) => events.includes(event)))) continue;
        bytes.writeInt32BE(~bytes.readInt32BE(part.start + CRC_OFFSET), part.start + CRC_OFFSET);
      }
      return bytes;
    },
  };
  const readReply = (from: KafkaReader): Reply => {
    const refused: EventRef[][] = [];
    const results = from.structures(() => {
      const topic = topicIn(from);
      return from.structures(() => {
        const [partition, error, offset] = [from.int32(), from.int16(), from.int64()];
        from.skip(version >= 5 ? 16 : version >= 2 ? 8 : 0);
        if (version >= 8) {
          from.structures(() => [from.int32(), from.string()]);
          from.string();
        }
        const part = counted.find((candidate) => candidate.topic === topic && candidate.partition === partition);
        if (part && error !== 0 && !UNDECIDED.includes(error)) refused.push(part.events);
        return { error, text: `partition ${partition}: ${error === 0 ? `offset ${offset}` : errorName(error)}` };
      });
    });
    return {
      request,
      outcome: results.flat().some(({ error }) => error !== 0) ? "error" : "ok",
      reply: results.flatMap((topic) => topic.map(({ text }) => text)).join("; "),
      refused: refused.length > 0 ? refused.flat() : undefined,
    };
  };
  return { request, transaction, readReply };
}
