import { describe, expect, test } from "vitest";
import { normalise } from "../../../harness/adapters/postgres/statement.js";
import { OutputLog } from "../../../harness/engine/output-log.js";
import { aggregateId, EventFinder, eventId, holdsAnyEvent } from "../../../harness/model/event-ids.js";
import { LIMITS } from "../../../harness/model/limits.js";
import { alteration, payloadOf } from "../../../harness/model/payload.js";

const id = eventId(1, 0, "agg-1 v1");

describe("event ids", () => {
  const digits = id.replaceAll("-", "");
  const finder = new EventFinder();
  finder.add(id, 0);
  finder.add(eventId(1, 0, "agg-1 v2"), 1);

  test("are UUIDs that depend on the seed, the lane and the label alone", () => {
    expect(id).toMatch(/^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-8[0-9a-f]{3}-[0-9a-f]{12}$/);
    expect(eventId(1, 0, "agg-1 v1")).toBe(id);
    expect(new Set([id, eventId(2, 0, "agg-1 v1"), eventId(1, 1, "agg-1 v1"), eventId(1, 0, "x")]).size).toBe(4);
  });

  test.each([
    ["text", Buffer.from(id)],
    ["capitals", Buffer.from(id.toUpperCase())],
    ["digits alone", Buffer.from(digits)],
    ["16 bytes", Buffer.from(digits, "hex")],
    ["a bytea in hex", Buffer.from(Buffer.from(id).toString("hex"))],
  ])("are found as %s, once", (_, bytes) => {
    expect(finder.find(bytes)).toEqual([0]);
    expect(finder.find(Buffer.concat([Buffer.from("ab-1"), bytes, bytes, Buffer.from("cd")]), bytes)).toEqual([0]);
  });

  test("of another run, or cut short, are not taken for ours", () => {
    const foreign = Buffer.from(eventId(1, 1, "agg-1 v1"));
    expect(finder.find(foreign, Buffer.from(id.slice(1)), Buffer.from(id.slice(0, -1)))).toEqual([]);
    expect([holdsAnyEvent(foreign), holdsAnyEvent(Buffer.from(aggregateId(1, 1)))]).toEqual([true, false]);
  });
});

describe("a payload", () => {
  const staged = payloadOf(id, "agg-1 v1", "awkward");
  const respaced = staged.replaceAll('":', '": ');

  test.each([
    ["as it is", staged],
    ["with other spacing and escapes", respaced.replace("ü", "\\u00fc")],
    ["with its keys in another order", staged.replace(/("event":"[^"]*"),(.*)\}\}$/s, "$2,$1}}")],
    ["with a field of the relay's", `{"eventId":7,${respaced.slice(1)}`],
    ["as a string in an envelope", JSON.stringify({ payload: respaced })],
    ["in a batch", `[${payloadOf("other", "agg-2 v1")},${respaced}]`],
  ])("is intact %s", (_, body) => {
    expect(alteration(staged, body)).toBeUndefined();
  });

  test.each([
    [
      "crashtest.big was staged as 9007199254740993 and arrived as 9007199254740992",
      JSON.stringify(JSON.parse(staged)),
    ],
    ["crashtest.big", staged.replace(/\d{16}(?=,)/, '"$&"')],
    ["crashtest.text", Buffer.from(staged).toString("latin1")],
    ["crashtest.mixed.0", staged.replace("null,", "")],
    ["crashtest.mixed.4.empty", staged.replace("[]", "{}")],
    ["crashtest.extra was staged as nothing", staged.replace('"big"', '"extra":null,"big"')],
    ["the body is not JSON", staged.slice(0, -1)],
    ["the payload is not in the body", `{"id":"${id}"}`],
  ])("is altered: %s", (how, body) => {
    expect(alteration(staged, body).altered).toContain(how);
  });
});

describe("a statement", () => {
  test.each([
    ["SELECT *\n  FROM outbox2 LIMIT 100;", "SELECT * FROM outbox2 LIMIT ?"],
    ["UPDATE t SET a = 'it''s -- so', b = 1.5 WHERE n IN ($1, $2,$3)", "UPDATE t SET a = ?, b = ? WHERE n IN (?)"],
    ["INSERT INTO t VALUES ($1::uuid, 2), ($3::uuid, 4)", "INSERT INTO t VALUES (?::uuid)"],
    ["/* trace='7f' */ SELECT 1 -- it's\n", "SELECT ?"],
    ["/** trace *abc **/ COMMIT", "COMMIT"],
    ['SAVEPOINT "s140_x1"', "SAVEPOINT ?"],
  ])("%j is named %j", (sql, name) => {
    expect(normalise(sql)).toBe(name);
  });

  test.each(["'", "/*", "/* ", "(?),", "cursor a"])("of a great many %j is cut short", (unit) => {
    expect(normalise(unit.repeat(200_000)).length).toBeLessThanOrEqual(2000);
  });
});

describe("an actor's output", () => {
  const kept = (chunks: string[]) => {
    const log = new OutputLog("a");
    for (const [at, chunk] of chunks.entries()) log.add(at, chunk);
    return log.finish(chunks.length).map(({ text }) => text);
  };

  test("is kept in whole lines", () => {
    expect(kept(["one\nsec", "ret\n", "last"])).toEqual(["one\n", "secret\n", "last"]);
  });

  test.each([10, 1000, 65_536, 1_000_000])("keeps its beginning and its end, from chunks of %i", (size) => {
    const all = Array.from({ length: 30_000 }, (_, index) => `line ${index}\n`).join("");
    const text = kept(all.match(new RegExp(`.{1,${size}}`, "gs"))).join("");
    const [head, lost, tail] = text.split(/\[(\d+) characters left out\]\n/);
    expect(head).toMatch(/^line 0\n.*\n$/s);
    expect(tail).toMatch(/^line .*line 29999\n$/s);
    expect([all.startsWith(head), all.endsWith(tail)]).toEqual([true, true]);
    expect(head.length + Number(lost) + tail.length).toBe(all.length);
    expect(head.length + tail.length).toBeLessThanOrEqual(LIMITS.outputBytes);
  });

  test("is bounded even with no line's end", () => {
    expect(kept(Array(1000).fill("x".repeat(1000))).join("").length).toBeLessThan(LIMITS.outputBytes + 100);
  });
});
