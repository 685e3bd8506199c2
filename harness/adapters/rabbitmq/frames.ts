import { type Framing, Gatherer } from "../../gate/framer.js";
import { Reader } from "../../gate/reader.js";
import { WireError } from "../../gate/wire.js";
import { LIMITS } from "../../model/limits.js";

export const FRAMED: Framing = { headBytes: 7, sizeAt: (bytes, at) => 8 + bytes.readUInt32BE(at + 3) };
const FRAME = { method: 1, header: 2, body: 3 };

const method = (classId: number, methodId: number): number => classId * 0x10000 + methodId;

export const METHOD = {
  connectionClose: method(10, 50),
  channelOpen: method(20, 10),
  channelClose: method(20, 40),
  exchangeDeclare: method(40, 10),
  exchangeDeclareOk: method(40, 11),
  queueDeclare: method(50, 10),
  consumeOk: method(60, 21),
  publish: method(60, 40),
  return: method(60, 50),
  deliver: method(60, 60),
  getOk: method(60, 71),
  getEmpty: method(60, 72),
  ack: method(60, 80),
  nack: method(60, 120),
  confirmSelect: method(85, 10),
  txSelect: method(90, 10),
  txCommit: method(90, 20),
  txCommitOk: method(90, 21),
  txRollback: method(90, 30),
};
const WITH_CONTENT = [METHOD.publish, METHOD.return, METHOD.deliver, METHOD.getOk];

/** What the first eight bytes of a client say, if that is not AMQP 0-9-1 or an earlier version with its frames. */
function otherProtocol(greeting: string): string | undefined {
  if (greeting.startsWith("AMQP")) return greeting.endsWith("\x01\0\0") ? "the client speaks AMQP 1.0" : undefined;
  // A stream client begins with a size, the key of PeerProperties and a version.
  return greeting.endsWith("\0\x11\0\x01")
    ? "the client speaks RabbitMQ's stream protocol"
    : "it does not begin with AMQP's greeting";
}

export function checkGreeting(greeting: Buffer): void {
  const problem = otherProtocol(greeting.toString("latin1"));
  if (problem) throw new WireError(`${problem}, and only AMQP 0-9-1 is supported. Use an AMQP 0-9-1 client`);
}

export function methodFrame(channel: number, id: number, fields: Buffer): Buffer {
  const head = Buffer.alloc(11);
  head.writeUInt8(FRAME.method);
  head.writeUInt16BE(channel, 1);
  head.writeUInt32BE(4 + fields.length, 3);
  head.writeUInt32BE(id, 7);
  return Buffer.concat([head, fields, Buffer.of(0xce)]);
}

/** A method with its content, if it has any. A heartbeat has the id 0. */
export interface Command {
  channel: number;
  id: number;
  bytes: Buffer;
  /** Stands at the method's first field. */
  fields: Reader;
  /** Where the content's frames start in `bytes`. */
  contentStart: number;
  /** Stands at the property flags. */
  properties: Reader;
  body: Buffer;
}

const NOTHING = Buffer.alloc(0);

/** Joins frames into commands. Frames of different channels may be interleaved. */
export class Assembler {
  private readonly open = new Map<number, { command: Command; all: Gatherer; body: Gatherer; size?: number }>();
  /** The content that all channels have begun and not finished. */
  private heldBytes = 0;

  add(frame: Buffer): Command | undefined {
    const [type, channel] = [frame[0], frame.readUInt16BE(1)];
    if (frame.at(-1) !== 0xce) throw new WireError("a frame has no end mark");
    const payload = frame.subarray(7, -1);
    if (type !== FRAME.header && type !== FRAME.body) return this.begin(channel, frame, new Reader(payload));
    const open = this.open.get(channel);
    if (!open) throw new WireError("content came with no method before it");
    this.heldBytes += frame.length;
    if (this.heldBytes > LIMITS.messageBytes) {
      throw new WireError(`unfinished messages are past the limit of ${LIMITS.messageBytes} bytes`);
    }
    open.all.add(frame);
    if (type === FRAME.body) open.body.add(payload);
    else {
      open.command.properties = new Reader(payload, 4);
      open.size = Number(open.command.properties.int64());
    }
    if (open.size === undefined || open.body.size < open.size) return undefined;
    this.open.delete(channel);
    this.heldBytes -= open.all.size;
    return { ...open.command, bytes: open.all.take(), body: open.body.take() };
  }

  private begin(channel: number, bytes: Buffer, fields: Reader): Command | undefined {
    const id = bytes[0] === FRAME.method ? fields.int32() : 0;
    const command = { channel, id, bytes, fields, contentStart: bytes.length, properties: fields, body: NOTHING };
    if (!WITH_CONTENT.includes(id)) return command;
    if (this.open.has(channel)) throw new WireError("a message began before the one ahead of it had ended");
    const all = new Gatherer();
    all.add(bytes);
    this.heldBytes += bytes.length;
    this.open.set(channel, { command, all, body: new Gatherer() });
    return undefined;
  }
}

/** The types of table value that RabbitMQ parses: those that start with their length, and the sizes of the others. */
const SIZED_VALUES = "SFAx";
const VALUE_SIZES: Record<string, number> = {
  t: 1,
  b: 1,
  B: 1,
  s: 2,
  u: 2,
  I: 4,
  i: 4,
  f: 4,
  l: 8,
  L: 8,
  d: 8,
  T: 8,
  D: 5,
  V: 0,
};

function readHeaders(table: Reader): Record<string, string> {
  const entries: [string, string][] = [];
  while (table.left > 0) {
    const [name, type] = [table.shortString(), String.fromCharCode(table.uint8())];
    const size = SIZED_VALUES.includes(type) ? table.int32() : VALUE_SIZES[type];
    if (size === undefined) {
      throw new WireError(`a header has the field type ${JSON.stringify(type)}, which RabbitMQ does not accept`);
    }
    entries.push([name, table.take(size).toString("SFA".includes(type) ? "utf8" : "hex")]);
  }
  return Object.fromEntries(entries);
}

/** The basic properties, in the order of their flags from the highest bit down. */
const PROPERTIES = [
  "content-type",
  "content-encoding",
  "headers",
  "delivery-mode",
  "priority",
  "correlation-id",
  "reply-to",
  "expiration",
  "message-id",
  "timestamp",
  "type",
  "user-id",
  "app-id",
  "cluster-id",
];

/** What the gate needs from a message's properties. */
interface Properties {
  headers: Record<string, string>;
  /** The names of those that are set, apart from the table of headers. */
  names: string[];
  persistent: boolean;
  rest: Buffer;
}

export function readProperties(reader: Reader): Properties {
  const flags = reader.uint16();
  if (flags & 0x8000) reader.shortString();
  if (flags & 0x4000) reader.shortString();
  const headers = flags & 0x2000 ? readHeaders(new Reader(reader.take(reader.int32()))) : {};
  const persistent = (flags & 0x1000) !== 0 && reader.uint8() === 2;
  const names = PROPERTIES.filter((name, index) => flags & (0x8000 >> index) && name !== "headers");
  return { headers, names, persistent, rest: reader.take(reader.left) };
}
