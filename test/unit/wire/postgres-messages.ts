// Builds the messages of Postgres's protocol.
import { wires } from "./streams.js";

const int = (bytes: number, value: number) => Buffer.from(value.toString(16).padStart(2 * bytes, "0"), "hex");

export function message(type: string, ...parts: (string | Buffer)[]): Buffer {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.from(type), int(4, body.length + 4), body]);
}

/** Parse, Bind and Execute. A buffer is a binary parameter. */
export function execute(sql: string, ...parameters: (string | Buffer)[]): Buffer {
  const count = int(2, parameters.length);
  const formats = parameters.map((value) => int(2, Number(Buffer.isBuffer(value))));
  const values = parameters.flatMap((value) => [int(4, value.length), value]);
  return Buffer.concat([
    message("P", `\0${sql}\0\0\0`),
    message("B", "\0\0", count, ...formats, count, ...values, "\0\0"),
    message("E", "\0\0\0\0\0"),
  ]);
}

export const [SYNC, FLUSH] = [message("S"), message("H")];

/** A wire whose connection has started. */
export function started() {
  const wire = wires("postgres")();
  wire.fromClient(Buffer.from("0000000800030000", "hex"));
  wire.fromServer(message("Z", "I"));
  return wire;
}
