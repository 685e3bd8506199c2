import type { Found } from "../broker.js";
import { int32, int64, type KafkaConnection, string } from "./connection.js";
import { errorName } from "./produce.js";
import { readBatches } from "./records.js";

const [FETCH, LIST_OFFSETS] = [1, 2];
const FETCH_BYTES = 4 * 2 ** 20;
const READ_COMMITTED = Buffer.of(1);

/**
 * Reads a topic as a read-committed consumer would, from where it ended when the run began. kafkajs reads only through
 * a consumer group, which costs more than a whole run and cannot tell when it has reached the end.
 */
export class TopicReader {
  private offsets: bigint[] = [];

  constructor(
    private readonly connection: KafkaConnection,
    private readonly topic: string,
    private readonly partitions: number,
  ) {}

  /** Fails while a partition has no leader. */
  async skipToEnd(): Promise<void> {
    const reply = await this.connection.ask(LIST_OFFSETS, 1, [int32(-1), ...this.each(() => [int64(-1n)])]);
    reply.array(() => {
      reply.string();
      reply.array(() => {
        const partition = this.checked(reply.int32(), reply.int16());
        reply.skip(8);
        this.offsets[partition] = reply.int64();
      });
    });
  }

  async read(onMessage: (message: Found) => void): Promise<void> {
    for (let more = true; more; ) {
      more = false;
      const wanted = this.each((partition) => [int64(this.offsets[partition] ?? 0n), int32(FETCH_BYTES)]);
      const limits = [int32(-1), int32(0), int32(0), int32(FETCH_BYTES), READ_COMMITTED];
      const reply = await this.connection.ask(FETCH, 4, [...limits, ...wanted]);
      reply.skip(4);
      reply.array(() => {
        reply.string();
        reply.array(() => {
          const partition = this.checked(reply.int32(), reply.int16());
          reply.skip(8);
          const stableEnd = reply.int64();
          const aborted = reply.array(() => ({ producer: reply.int64(), from: reply.int64() }));
          this.take(partition, reply.blob() ?? Buffer.alloc(0), aborted, onMessage);
          more ||= (this.offsets[partition] ?? 0n) < stableEnd;
        });
      });
    }
  }

  private take(
    partition: number,
    records: Buffer,
    aborted: { producer: bigint; from: bigint }[],
    onMessage: (message: Found) => void,
  ): void {
    for (const batch of readBatches(records)) {
      const start = this.offsets[partition] ?? 0n;
      this.offsets[partition] = batch.nextOffset;
      const abort = aborted.findIndex(({ producer, from }) => producer === batch.producer && from < batch.nextOffset);
      if (batch.control && abort >= 0) aborted.splice(abort, 1);
      if (batch.control || (batch.transactional && abort >= 0)) continue;
      for (const message of batch.messages) {
        if (message.offset >= start)
          onMessage({ ...message, destination: this.topic, partition, messageId: message.headers.id });
      }
    }
  }

  private each(fields: (partition: number) => Buffer[]): Buffer[] {
    const partitions = Array.from({ length: this.partitions }, (_, index) => [int32(index), ...fields(index)]);
    return [int32(1), string(this.topic), int32(this.partitions), ...partitions.flat()];
  }

  private checked(partition: number, error: number): number {
    if (error !== 0) throw new Error(`${this.topic}, partition ${partition}: ${errorName(error)}`);
    return partition;
  }
}
