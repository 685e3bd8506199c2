import type { EventRef } from "../../model/history.js";

/** The events that a message releases, and whether it commits them. */
interface Released {
  events: EventRef[];
  commits: boolean;
}

const NOTHING: Released = { events: [], commits: false };

/**
 * Follows the large transactions that pgoutput sends in blocks before they have ended, with other transactions in
 * between. Its messages are told from another plugin's text by their exact lengths.
 */
export class StreamedTransactions {
  /** By transaction id. `writer` is the id of the subtransaction that wrote the event, or else the same. */
  private readonly held = new Map<number, { writer: number; event: EventRef }[]>();
  private block: { writer: number; event: EventRef }[] | undefined;

  /** Undefined for a message that is no part of a streamed transaction. `events` are those in `data`. */
  follow(data: Buffer, events: EventRef[]): Released | undefined {
    const type = data.toString("latin1", 0, 1);
    if (this.block) {
      if (type === "E") this.block = undefined;
      else if (data.length >= 5) for (const event of events) this.block.push({ writer: data.readUInt32BE(1), event });
      return NOTHING;
    }
    if (type === "S" && data.length === 6) {
      const id = data.readUInt32BE(1);
      this.block = this.held.get(id) ?? [];
      this.held.set(id, this.block);
      return NOTHING;
    }
    if (this.held.size === 0) return undefined;
    if (type === "c" && data.length === 30) return { events: this.take(data.readUInt32BE(1)), commits: true };
    if (type === "p" && data.length > 30) return { events: this.take(data.readUInt32BE(26)), commits: false };
    if (type !== "A" || (data.length !== 9 && data.length !== 25)) return undefined;
    const [id, aborted] = [data.readUInt32BE(1), data.readUInt32BE(5)];
    const kept = this.held.get(id)?.filter(({ writer }) => writer !== aborted);
    if (kept && aborted !== id) this.held.set(id, kept);
    else this.held.delete(id);
    return NOTHING;
  }

  private take(id: number): EventRef[] {
    const changes = this.held.get(id) ?? [];
    this.held.delete(id);
    return changes.map(({ event }) => event);
  }
}
