import { createHash } from "node:crypto";
import type { EventRef } from "./history.js";

/** Every event id ends in these digits, so that one search finds them all, however many there are. */
const MARK = "0b0cc4a5e7";

function uuidOf(hex: string): string {
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-4${hex.slice(13, 16)}-8${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}

export function hashOf(...parts: unknown[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex");
}

/** A number below 2 ** 28 that depends only on `parts`. */
export function numberFrom(...parts: unknown[]): number {
  return Number.parseInt(hashOf(...parts).slice(0, 7), 16);
}

/** Ids repeat with the seed, since a relay may sort or partition by them. `space` tells simultaneous runs apart. */
export function eventId(seed: number, space: number, label: string): string {
  return uuidOf(hashOf(seed, space, label).slice(0, 32 - MARK.length) + MARK);
}

export function aggregateId(seed: number, aggregate: number): string {
  return uuidOf(hashOf(seed, "aggregate", aggregate));
}

const digitsOf = (text: string): string => text.replaceAll("-", "").slice(-32).toLowerCase();
const asText = (bytes: Buffer, end: number): string => digitsOf(bytes.toString("latin1", Math.max(0, end - 36), end));
const asPlainText = (bytes: Buffer, end: number): string =>
  bytes[end - 13] === 0x2d ? asText(bytes, end) : digitsOf(bytes.toString("latin1", Math.max(0, end - 32), end));

/** The spellings of a UUID: text in either case, 16 bytes, and text inside a binary column that is printed in hex. */
const SPELLINGS: [mark: Buffer, digitsEndingAt: (bytes: Buffer, end: number) => string][] = [
  [Buffer.from(MARK), asPlainText],
  [Buffer.from(MARK.toUpperCase()), asPlainText],
  [Buffer.from(MARK, "hex"), (bytes, end) => bytes.toString("hex", Math.max(0, end - 16), end)],
  [
    Buffer.from(Buffer.from(MARK).toString("hex")),
    (bytes, end) => asText(Buffer.from(bytes.toString("latin1", Math.max(0, end - 72), end), "hex"), 36),
  ],
];

/** Recognises one run's events in bytes of any format. */
export class EventFinder {
  private readonly refs = new Map<string, EventRef>();

  add(id: string, ref: EventRef): void {
    this.refs.set(digitsOf(id), ref);
  }

  /** Each of this run's events in `parts`, once. */
  find(...parts: Buffer[]): EventRef[] {
    const found = new Set<EventRef>();
    for (const bytes of parts) {
      for (const [mark, digitsEndingAt] of SPELLINGS) {
        for (let at = bytes.indexOf(mark); at >= 0; at = bytes.indexOf(mark, at + mark.length)) {
          const ref = this.refs.get(digitsEndingAt(bytes, at + mark.length));
          if (ref !== undefined) found.add(ref);
        }
      }
    }
    return [...found];
  }
}

/** Whether `parts` hold the id of an event of any run. */
export function holdsAnyEvent(...parts: Buffer[]): boolean {
  return parts.some((bytes) => SPELLINGS.some(([mark]) => bytes.includes(mark)));
}
