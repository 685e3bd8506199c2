import { Reader } from "../../gate/reader.js";
import { WireError } from "../../gate/wire.js";

/** Reads Kafka's types. The "flexible" versions of a message spell lengths as varints and end structures with tags. */
export class KafkaReader extends Reader {
  flexible = false;

  unsignedVarint(): number {
    let value = 0;
    for (let scale = 1; scale < 2 ** 70; scale *= 128) {
      const byte = this.uint8();
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    throw new WireError("a varint has no end");
  }

  varint(): number {
    const zigzag = this.unsignedVarint();
    return zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
  }

  /** Bytes inside a record. */
  varBytes(): Buffer | null {
    return this.nullable(this.varint());
  }

  string(): string | null {
    return this.nullable(this.flexible ? this.unsignedVarint() - 1 : this.int16())?.toString() ?? null;
  }

  blob(): Buffer | null {
    return this.nullable(this.count());
  }

  array<T>(element: () => T): T[] {
    const count = this.count();
    if (count > this.left) throw new WireError("an array is longer than its message");
    return Array.from({ length: Math.max(0, count) }, element);
  }

  /** An array of structures, each of which ends with tags. */
  structures<T>(fields: () => T): T[] {
    return this.array(() => {
      const value = fields();
      this.tags();
      return value;
    });
  }

  tags(): void {
    for (let count = this.flexible ? this.unsignedVarint() : 0; count > 0; count--) {
      this.unsignedVarint();
      this.skip(this.unsignedVarint());
    }
  }

  private count(): number {
    return this.flexible ? this.unsignedVarint() - 1 : this.int32();
  }

  private nullable(length: number): Buffer | null {
    return length < 0 ? null : this.take(length);
  }
}
