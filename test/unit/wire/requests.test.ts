import { expect, test } from "vitest";
import { headerNames } from "../../../harness/gate/wire.js";
import { execute, message, SYNC, started } from "./postgres-messages.js";
import { play, recorded } from "./streams.js";

function asked(...messages: Buffer[]) {
  const { boundary, opens, bare, readOnly, limit } = started().fromClient(Buffer.concat(messages))[0].request;
  return { boundary, opens, bare, readOnly, limit };
}

test.each([
  ["BEGIN ISOLATION LEVEL SERIALIZABLE", { boundary: "begin", opens: true, bare: true }],
  ["/* app */ start\ntransaction;", { boundary: "begin", opens: true, bare: true }],
  ["BEGIN; SELECT * FROM t", { boundary: "begin", opens: true }],
  ["BEGIN; INSERT INTO t VALUES (1); COMMIT;", { boundary: "commit", opens: true }],
  ["end work", { boundary: "commit", bare: true }],
  ["COMMIT AND CHAIN", { boundary: "commit", opens: true, bare: true }],
  ["ABORT", { boundary: "rollback", bare: true }],
  ["ROLLBACK TO SAVEPOINT s", {}],
  ["PREPARE TRANSACTION 'a'", { boundary: "prepare", bare: true }],
  ["COMMIT PREPARED 'a'", { boundary: "commit-prepared", bare: true }],
  ["ROLLBACK PREPARED 'a'", { boundary: "rollback", bare: true }],
  ["INSERT INTO t VALUES ('; commit; limit 3')", {}],
  ["SELECT enqueue(1)", {}],
  ["SELECT * FROM t; DELETE FROM t", {}],
  ["SELECT * FROM t LIMIT 50 FOR UPDATE", { readOnly: true, limit: 50 }],
  ["DELETE FROM t WHERE id IN (SELECT id FROM t FETCH FIRST 7 ROWS ONLY)", { limit: 7 }],
  ['SELECT "it\'s" FROM t; COMMIT', { boundary: "commit" }],
  ['UPDATE "a; commit; b" SET c = $q$; begin; $q$', {}],
  ["DO $$ BEGIN DELETE FROM t; COMMIT; END; $$", {}],
  ["CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT 1; END", {}],
  ["SELECT * FROM t LIMIT ('100'::int4)", { readOnly: true, limit: 100 }],
  ["", {}],
])("%j asks for %j", (sql, expected) => {
  expect(asked(message("Q", `${sql}\0`))).toEqual(expected);
});

test("the last boundary counts, even if it repeats an earlier one", () => {
  expect(asked(...["COMMIT", "BEGIN", "COMMIT"].map((sql) => execute(sql)), SYNC).boundary).toBe("commit");
});

test.each([
  ["500", 500],
  [Buffer.from("000001f4", "hex"), 500],
  [Buffer.from("00000000000001f4", "hex"), 500],
  ["", undefined],
])("a limit that is bound to %j is %s", (value, limit) => {
  expect(asked(execute("SELECT * FROM t LIMIT $10", ...Array(9).fill("1"), value), SYNC).limit).toBe(limit);
});

test.each([
  [
    "kafka",
    "plain",
    [
      { events: [0], key: "k" },
      { events: [1], key: "k" },
      { events: [2], key: null, headers: ["id"] },
    ],
  ],
  ["rabbitmq", "unconfirmed", [{ events: [0], key: "key", headers: ["id", "n", "property:delivery-mode"] }]],
  [
    "rabbitmq",
    "empty",
    [{ events: [0], key: "key", headers: ["property:delivery-mode", "property:message-id"], durable: false }],
  ],
] as const)("the publishes of %s %s list their messages", (service, name, expected) => {
  const messages = play(service, recorded[service].streams[name]).flatMap(({ request }) => request?.messages ?? []);
  expect(messages).toEqual(expected.map((one) => ({ destination: "orders", headers: [], durable: true, ...one })));
});

test("a header cannot pass for a property", () => {
  expect(headerNames({ type: "", "property:type": "" }, ["type"])).toEqual([
    "\\property:type",
    "property:type",
    "type",
  ]);
});
