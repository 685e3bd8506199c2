import { createRequire } from "node:module";
import { createContext, Script } from "node:vm";
import { gunzipSync } from "node:zlib";
import { Decompress } from "fzstd";
import { Gatherer } from "../../gate/framer.js";
import { WireError } from "../../gate/wire.js";
import { messageOf } from "../../model/errors.js";
import { LIMITS } from "../../model/limits.js";
import { KafkaReader } from "./reader.js";

// These are native modules, which few runs need, so they load at first use.
const require = createRequire(import.meta.url);
const lz4 = (): typeof import("lz4-napi") => require("lz4-napi");
const snappy = (): typeof import("snappy") => require("snappy");

const SNAPPY_STREAM = Buffer.from("\x82SNAPPY\0", "latin1");

/** The most that zstd's own decoder allows by default. */
const ZSTD_WINDOW_BYTES = 2 ** 27;
/** Far more than a real batch needs. A corrupt block of a few bytes can keep the library busy for minutes. */
const ZSTD_MS = 2000;
const [context, call] = [createContext({}), new Script("work()")];

function littleEndian(reader: KafkaReader, count: number): number {
  return reader.take(count).reduceRight((value, byte) => value * 256 + byte, 0);
}

/** The library trusts a frame's lengths, and loops for ever or takes gigabytes on a wrong one. */
function walkZstd(reader: KafkaReader): void {
  while (reader.left > 0) {
    if (littleEndian(reader, 4) !== 0xfd2fb528) throw new Error("it is not a zstd frame");
    const flags = reader.uint8();
    const singleSegment = (flags & 0x20) !== 0;
    const window = singleSegment ? undefined : 2 ** (10 + (reader.uint8() >> 3));
    reader.skip((1 << (flags & 3)) >> 1);
    const contentSize = littleEndian(reader, flags >> 6 ? 1 << (flags >> 6) : Number(singleSegment));
    if ((window ?? contentSize) > ZSTD_WINDOW_BYTES) throw new Error(`its window is past ${ZSTD_WINDOW_BYTES} bytes`);
    for (let head = 0; (head & 1) === 0; ) {
      head = littleEndian(reader, 3);
      const repeatsOneByte = (head & 6) === 2;
      reader.skip(repeatsOneByte ? 1 : head >> 3);
    }
    reader.skip(flags & 4 ? 4 : 0);
  }
}

/** Java clients wrap Snappy blocks in a stream format; others send one bare block. */
function unsnappy(bytes: Buffer): Buffer {
  const plain = new Gatherer();
  const blocks = [];
  if (!bytes.subarray(0, 8).equals(SNAPPY_STREAM)) blocks.push(bytes);
  else for (const reader = new KafkaReader(bytes, 16); reader.left > 0; ) blocks.push(reader.take(reader.int32()));
  for (const block of blocks) plain.add(snappy().uncompressSync(block, { asBuffer: true }) as Buffer);
  return plain.take();
}

function unzstd(bytes: Buffer): Buffer {
  walkZstd(new KafkaReader(bytes));
  const plain = new Gatherer();
  const work = (): unknown => new Decompress((part) => plain.add(Buffer.from(part))).push(bytes, true);
  // Only a script's timeout can end a loop that never yields.
  call.runInContext(Object.assign(context, { work }), { timeout: ZSTD_MS });
  return plain.take();
}

const CODECS: ((bytes: Buffer) => Buffer)[] = [
  (bytes) => bytes,
  (bytes) => gunzipSync(bytes, { maxOutputLength: LIMITS.messageBytes }),
  unsnappy,
  (bytes) => lz4().decompressFrameSync(bytes),
  unzstd,
];

export function decompress(codec: number, bytes: Buffer): Buffer {
  try {
    const unpack = CODECS[codec];
    if (!unpack) throw new Error(`codec ${codec} is unknown`);
    const plain = unpack(bytes);
    if (plain.length > LIMITS.messageBytes) throw new Error(`it grows past the limit of ${LIMITS.messageBytes} bytes`);
    return plain;
  } catch (error) {
    throw new WireError(`a batch cannot be decompressed: ${messageOf(error)}`);
  }
}
