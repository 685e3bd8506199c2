// The replies that carry records end with NodeEndpoints: the new leader of a partition that has moved.
import type { KafkaReader } from "./reader.js";

const TOPIC_ID_BYTES = 16;

function skipTopics(reader: KafkaReader, skipPartition: () => void): number {
  reader.structures(() => {
    reader.skip(TOPIC_ID_BYTES);
    reader.structures(skipPartition);
  });
  return reader.offset;
}

/** The offset after the topics of a Fetch reply, which names no broker before version 16. */
export function afterFetched(reader: KafkaReader, version: number): number {
  if (version < 16) return reader.bytes.length;
  // The throttle time, an error and a session.
  reader.skip(10);
  return skipTopics(reader, () => {
    // The index, an error and three offsets; aborted transactions; a preferred replica; the records.
    reader.skip(30);
    reader.structures(() => reader.skip(16));
    reader.skip(4);
    reader.blob();
  });
}

/** The offset after the topics of a ShareFetch reply. */
export function afterShareFetched(reader: KafkaReader, version: number): number {
  const error = (): unknown => [reader.int16(), reader.string()];
  reader.skip(4);
  error();
  reader.skip(version >= 1 ? 4 : 0);
  return skipTopics(reader, () => {
    // The index, two errors, the leader, the records, and the ranges of them that were acquired.
    reader.skip(4);
    error();
    error();
    reader.skip(8);
    reader.tags();
    reader.blob();
    reader.structures(() => reader.skip(18));
  });
}
