import { gunzipSync } from "node:zlib";
import { Decompress } from "fzstd";
import lz4 from "lz4js";
import snappy from "snappyjs";
import { Gatherer } from "../../gate/framer.js";
import { WireError } from "../../gate/wire.js";
import type { RawMessage } from "../../model/config.js";
import { messageOf } from "../../model/errors.js";
import { LIMITS } from "../../model/limits.js";
import { KafkaReader } from "./reader.js";

/** Where a batch keeps its checksum. */
export const CRC_OFFSET = 17;
const SNAPPY_STREAM = Buffer.from("\x82SNAPPY\0", "latin1");

export interface Batch {
  nextOffset: bigint;
  producer: bigint;
  transactional: boolean;
  /** A marker that ends a transaction. */
  control: boolean;
  messages: (RawMessage & { offset: bigint })[];
}

/** Java clients wrap Snappy blocks in a stream format; others send one bare block. */
function unsnappy(bytes: Buffer): Buffer {
  const plain = new Gatherer();
  const blocks = [];
  if (!bytes.subarray(0, 8).equals(SNAPPY_STREAM)) blocks.push(bytes);
  else for (const reader = new KafkaReader(bytes, 16); reader.left > 0; ) blocks.push(reader.take(reader.int32()));
  for (const block of blocks) plain.add(Buffer.from(snappy.uncompress(block, LIMITS.messageBytes)));
  return plain.take();
}

function unzstd(bytes: Buffer): Buffer {
  const plain = new Gatherer();
  new Decompress((part) => plain.add(Buffer.from(part))).push(bytes, true);
  return plain.take();
}

function unlz4(bytes: Buffer): Buffer {
  // The package's types say that this returns nothing.
  const bound = Number(lz4.decompressBound(bytes));
  if (bound > LIMITS.messageBytes) throw new Error(`it may grow past ${LIMITS.messageBytes} bytes`);
  return Buffer.from(lz4.decompress(bytes, bound));
}

const CODECS: ((bytes: Buffer) => Buffer)[] = [
  (bytes) => bytes,
  (bytes) => gunzipSync(bytes, { maxOutputLength: LIMITS.messageBytes }),
  unsnappy,
  unlz4,
  unzstd,
];

function decompress(codec: number, bytes: Buffer): Buffer {
  try {
    const unpack = CODECS[codec];
    if (!unpack) throw new Error(`codec ${codec} is unknown`);
    return unpack(bytes);
  } catch (error) {
    throw new WireError(`a batch cannot be decompressed: ${messageOf(error)}`);
  }
}

function readMessage(reader: KafkaReader, baseOffset: bigint): Batch["messages"][number] {
  reader.skip(1);
  reader.varint();
  const offset = baseOffset + BigInt(reader.varint());
  const [key, body] = [reader.varBytes(), reader.varBytes() ?? Buffer.alloc(0)];
  const headers: RawMessage["headers"] = {};
  for (let count = reader.varint(); count > 0; count--) {
    const name = String(reader.varBytes());
    const value = reader.varBytes() ?? Buffer.alloc(0);
    Object.defineProperty(headers, name, { value: headerText(value), enumerable: true, configurable: true });
  }
  return { offset, key, headers, body };
}

/** A header that is not text, such as a binary UUID, is given in hex. */
function headerText(value: Buffer): string {
  const text = value.toString();
  return text.includes("\uFFFD") ? value.toString("hex") : text;
}

/** The whole batches in `bytes`. A fetch may end in part of one. */
export function* readBatches(bytes: Buffer): Generator<Batch> {
  for (const all = new KafkaReader(bytes); all.left >= 12; ) {
    const [baseOffset, length] = [all.int64(), all.int32()];
    if (length > all.left) return;
    const reader = new KafkaReader(all.take(length), 4);
    if (reader.uint8() !== 2) throw new WireError("a batch has a message format older than Kafka 0.11");
    reader.skip(4);
    const [attributes, lastDelta] = [reader.int16(), reader.int32()];
    reader.skip(16);
    const producer = reader.int64();
    reader.skip(10);
    const records = new KafkaReader(decompress(attributes & 7, reader.take(reader.left)));
    const messages: Batch["messages"] = [];
    while (records.left > 0) messages.push(readMessage(new KafkaReader(records.take(records.varint())), baseOffset));
    yield {
      nextOffset: baseOffset + BigInt(lastDelta + 1),
      producer,
      transactional: (attributes & 0x10) !== 0,
      control: (attributes & 0x20) !== 0,
      messages,
    };
  }
}
