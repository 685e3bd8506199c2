import { Queue } from "../../gate/queue.js";
import { Reader } from "../../gate/reader.js";
import type { Piece, Recogniser, Request } from "../../gate/wire.js";
import type { EventRef } from "../../model/history.js";
import { StreamedTransactions } from "./streamed.js";

const DATA = 0x77;
const STATUS = 0x72;
/** How pgoutput, test_decoding and the two formats of wal2json end a transaction. */
const ENDS_TRANSACTION = /^C|^\{"action":"C"|^\{"(change|xid|nextlsn|timestamp)"/;

/** Follows a logical replication stream, to know which events each confirmed position covers. */
export class ReplicationStream {
  private open: EventRef[] = [];
  private readonly streamed = new StreamedTransactions();
  private readonly unconfirmed = new Queue<{ end: bigint; events: EventRef[] }>();

  constructor(private readonly recogniser: Recogniser) {}

  fromServer(message: Buffer): Piece {
    const reader = new Reader(message, 5);
    if (reader.left === 0 || reader.uint8() !== DATA) return { bytes: message };
    const position = reader.int64();
    reader.skip(16);
    const data = reader.take(reader.left);
    const events = this.recogniser.eventsIn(data);
    const streamed = this.streamed.follow(data, events);
    for (const event of streamed?.events ?? events) this.open.push(event);
    const ends = streamed?.commits ?? ENDS_TRANSACTION.test(data.toString("latin1", 0, 16));
    // Postgres sends a transaction again unless the slot is confirmed up to its end, which a commit's position is.
    if (this.open.length > 0 && ends) {
      this.unconfirmed.push({ end: position, events: this.open });
      this.open = [];
    }
    return { bytes: message, receipt: events.length > 0 ? { via: "replication", events } : undefined };
  }

  /** A status update is a step when it confirms events. The others are heartbeats. */
  fromClient(message: Buffer): Piece {
    const reader = new Reader(message, 5);
    if (reader.left === 0 || reader.uint8() !== STATUS) return { bytes: message };
    reader.skip(8);
    const flushed = reader.int64();
    const events: EventRef[] = [];
    for (let next = this.unconfirmed.first; next && next.end <= flushed; next = this.unconfirmed.first) {
      for (const event of next.events) events.push(event);
      this.unconfirmed.shift();
    }
    if (events.length === 0) return { bytes: message };
    const detail = `flushed up to ${(flushed >> 32n).toString(16)}/${(flushed & 0xffffffffn).toString(16)}`;
    const request: Request = { operation: "checkpoint", statement: "checkpoint", detail, events, expectsReply: false };
    return { bytes: message, request };
  }
}
