import { expect, test } from "vitest";
import { KafkaClientState, KafkaWire } from "../../../harness/adapters/kafka/wire.js";
import { readProperties } from "../../../harness/adapters/rabbitmq/frames.js";
import { Reader } from "../../../harness/gate/reader.js";
import { execute, FLUSH, message, SYNC, started } from "./postgres-messages.js";
import { GATE, transcript, wires } from "./streams.js";

const hex = (text: string) => Buffer.from(text.replaceAll(/\s/g, ""), "hex");
const sized = (bytes: Buffer) => Buffer.concat([hex(bytes.length.toString(16).padStart(8, "0")), bytes]);

/** Headers with a value of this type, and then the text "id". */
function headersAfter(type: string, value: string) {
  const table = Buffer.concat([Buffer.from(`\x01a${type}`), hex(value), Buffer.from("\x01bS\0\0\0\x02id")]);
  return readProperties(new Reader(Buffer.concat([hex("2000"), sized(table)]))).headers;
}

test.each([
  ["V", ""],
  ["tbB", "01"],
  ["su", "0102"],
  ["Iif", "01020304"],
  ["D", "0102030405"],
  ["lLdT", "0000019a01020304"],
  ["SxA", "00000001 56"],
  ["F", "00000003 016156"],
])("the AMQP field types %s are read", (types, value) => {
  for (const type of types) expect(headersAfter(type, value).b).toBe("id");
});

test("a field type that RabbitMQ lacks is named", () => {
  expect(() => headersAfter("U", "0000")).toThrow('the field type "U"');
});

test.each([
  ["AMQP\0\x01\0\0", "speaks AMQP 1.0"],
  ["AMQP\x03\x01\0\0", "speaks AMQP 1.0"],
  ["\0\0\0\xf3\0\x11\0\x01", "speaks RabbitMQ's stream protocol"],
  ["CONNECT\n", "does not begin with AMQP's greeting"],
])("a client that begins %j is told which protocol is supported", (greeting, problem) => {
  const greet = () => wires("rabbitmq")().fromClient(Buffer.from(greeting, "latin1"));
  expect(greet).toThrow(`${problem}, and only AMQP 0-9-1 is supported`);
});

const BROKER = { host: "127.0.0.1", port: 0x4bc8 };
const ADDRESS = "3132372e302e302e31 00004bc8";
/** From Kafka 4.3.1 after a restart: one partition has a record that holds the broker's address, and one is fenced. */
const FETCHED = `00000000 00 00000000 0000 00000000 02 d1ebe717dfbe43789cc96f2e11e9e040 03
  00000000 0000 0000000000000001 0000000000000001 0000000000000000 00 ffffffff
  52 0000000000000000 00000045 00000000 02 79799daf 0000 00000000 000001a2cbfda1b3 000001a2cbfda1b3
  ffffffffffffffff 0000 00000000 00000001 26 000000 01 1a ${ADDRESS} 00 00
  00000001 004a ${"ff".repeat(24)} 00 ffffffff 01 01 01 09 0000000100000002 00 00`;
const SHARED = `00000000 00 00000000 0000 00 00007530 02 ${"07".repeat(16)} 02
  00000000 0006 0261 0000 00 0000000100000002 00 0e ${ADDRESS} 02 ${"00".repeat(18)} 00 00 00`;

test.each([
  ["Fetch", "0001 0010", `${FETCHED} 01 00 15 02 00000001 0a ${ADDRESS} 00 00`],
  ["ShareFetch", "004e 0001", `${SHARED} 02 00000001 0a ${ADDRESS} 00 00 00`],
])("a %s reply's endpoints lead to the gate, and its records stay", (_, api, reply) => {
  const wire = new KafkaWire(
    { eventsIn: () => [] },
    new KafkaClientState(() => [], [{ advertised: BROKER, gate: GATE }]),
  );
  wire.fromClient(sized(hex(`${api} 00000000 ffff 00`)));
  const readdressed = reply.replace(/4bc8([ 0]+)$/, `${GATE.port.toString(16)}$1`);
  expect(readdressed).not.toBe(reply);
  expect(wire.fromServer(sized(hex(reply)))[0].bytes).toEqual(sized(hex(readdressed)));
});

test("a Parse that fails rolls back what was flushed before it, and a query before the Sync is skipped", () => {
  const wire = started();
  const pieces = [
    wire.fromClient(Buffer.concat([execute("DELETE FROM t"), FLUSH])),
    wire.fromServer(message("C", "DELETE 1\0")),
    wire.fromClient(Buffer.concat([message("P", "\0nonsense\0\0\0"), FLUSH])),
    wire.fromServer(message("E", "Msyntax error\0\0")),
    wire.fromClient(Buffer.concat([execute("TABLE a"), FLUSH, message("Q", "TABLE b\0"), SYNC])),
    wire.fromServer(message("Z", "I")),
    wire.fromClient(message("Q", "BEGIN\0")),
    wire.fromServer(Buffer.concat([message("C", "BEGIN\0"), message("Z", "T")])),
  ];
  expect(transcript(pieces.flat()).filter((line) => line[0] === "<")).toEqual([
    "< 1 ok (DELETE 1) rows=1 wrote",
    "< 2 error (skipped after an earlier error)",
    "< 3 error (skipped after an earlier error) rollback",
    "< 4 ok (BEGIN)",
  ]);
});

test("each broker of a cluster is named by its own port at the gate", () => {
  const at = (port) => ({ host: "127.0.0.1", port });
  // The second broker's port at the gate is the third one's own, so a second pass over the reply would be wrong.
  const pairs = [
    { advertised: at(0x4001), gate: at(0x5001) },
    { advertised: at(0x4002), gate: at(0x4003) },
    { advertised: at(0x4003), gate: at(0x5003) },
  ];
  const brokers = (ports) => ports.map((port, id) => `0000000${id} 0009 3132372e302e302e31 0000${port} ffff`).join(" ");
  const metadata = (ports) => sized(hex(`00000000 00000003 ${brokers(ports)} 00000001 00000000`));
  const wire = new KafkaWire({ eventsIn: () => [] }, new KafkaClientState(() => [], pairs));
  wire.fromClient(sized(hex("0003 0001 00000000 ffff 00000000")));
  expect(wire.fromServer(metadata(["4001", "4002", "4003"]))[0].bytes).toEqual(metadata(["5001", "4003", "5003"]));
});
