import { connect, type Socket } from "node:net";
import { Framer } from "../../gate/framer.js";
import type { Address } from "../../providers/server.js";
import { within } from "../../system/wait.js";
import { KafkaReader } from "./reader.js";
import { SIZED } from "./wire.js";

function sized(bytes: number, write: (buffer: Buffer) => unknown): Buffer {
  const buffer = Buffer.alloc(bytes);
  write(buffer);
  return buffer;
}

export const int16 = (value: number): Buffer => sized(2, (buffer) => buffer.writeInt16BE(value));
export const int32 = (value: number): Buffer => sized(4, (buffer) => buffer.writeInt32BE(value));
export const int64 = (value: bigint): Buffer => sized(8, (buffer) => buffer.writeBigInt64BE(value));
export const string = (text: string): Buffer => Buffer.concat([int16(Buffer.byteLength(text)), Buffer.from(text)]);

/** A direct connection for one request at a time. It connects again after the broker has been away. */
export class KafkaConnection {
  private socket: Socket | undefined;
  private pending: { resolve(reply: Buffer): void; reject(error: Error): void } | undefined;

  constructor(private readonly address: Address) {}

  async ask(key: number, version: number, fields: Buffer[]): Promise<KafkaReader> {
    const request = Buffer.concat([int16(key), int16(version), int32(0), string("outbox-crashtest"), ...fields]);
    const reply = new Promise<Buffer>((resolve, reject) => {
      this.pending = { resolve, reject };
    });
    this.socket ??= this.open();
    this.socket.write(Buffer.concat([int32(request.length), request]));
    try {
      return new KafkaReader(await within("a reply from Kafka", 30_000, reply), 8);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  close(): void {
    this.socket?.destroy();
    this.socket = undefined;
  }

  private open(): Socket {
    const framer = new Framer(SIZED);
    const socket = connect({ ...this.address, noDelay: true });
    socket.on("data", (chunk) => {
      for (const reply of framer.push(chunk)) this.pending?.resolve(reply);
    });
    socket.on("error", () => socket.destroy());
    socket.on("close", () => {
      if (this.socket !== socket) return;
      this.socket = undefined;
      this.pending?.reject(new Error("Kafka closed the connection"));
    });
    return socket;
  }
}

/** Does `work` on a connection of its own, and closes that. */
export function withConnection<T>(address: Address, work: (connection: KafkaConnection) => Promise<T>): Promise<T> {
  const connection = new KafkaConnection(address);
  return work(connection).finally(() => connection.close());
}
