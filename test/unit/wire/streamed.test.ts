import { expect, test } from "vitest";
import { ReplicationStream } from "../../../harness/adapters/postgres/replication.js";

const int = (value, bytes = 4) => Buffer.from(value.toString(16).padStart(2 * bytes, "0"), "hex");
const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const block = (id, ...changes) => [
  join("S", int(id), [1]),
  ...changes.map(([writer, event]) => join("I", int(writer), `<${event}>`)),
  join("E"),
];
const commit = (id) => join("c", int(id), Buffer.alloc(25));
const abort = (id, writer) => join("A", int(id), int(writer));

/** The nth message is at position n. Gives a function that confirms a position, and says which events that covers. */
function after(...messages) {
  const eventsIn = (data) => [...data.toString("latin1").matchAll(/<(\d+)>/g)].map(([, event]) => Number(event));
  const stream = new ReplicationStream({ eventsIn });
  for (const [index, data] of messages.entries())
    stream.fromServer(join("d", int(0), "w", int(index + 1, 8), Buffer.alloc(16), data));
  return (position) => stream.fromClient(join("d", int(0), "r", int(0, 8), int(position, 8))).request?.events ?? [];
}

test("a commit between two blocks does not cover the streamed transaction", () => {
  const confirm = after(...block(7, [7, 1]), "B", "I<2>", "C", ...block(7, [7, 3]), commit(7));
  expect([confirm(6), confirm(9), confirm(10)]).toEqual([[2], [], [1, 3]]);
});

test("no position covers an aborted transaction", () => {
  expect(after(...block(7, [7, 1], [8, 2]), abort(7, 7), "B", "I<3>", "C")(99)).toEqual([3]);
});

test("an aborted subtransaction takes only its own events with it", () => {
  expect(after(...block(7, [7, 1], [8, 2], [9, 3]), abort(7, 8), commit(7))(99)).toEqual([1, 3]);
});

test("two streamed transactions are kept apart", () => {
  const confirm = after(...block(7, [7, 1]), ...block(8, [8, 2]), commit(8), commit(7));
  expect([confirm(7), confirm(8)]).toEqual([[2], [1]]);
});
