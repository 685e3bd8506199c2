import { describe, expect, test } from "vitest";
import { isCommit, normalise } from "../../../harness/adapters/postgres/statement.js";
import { OutputLog } from "../../../harness/engine/output-log.js";
import { aggregateId, EventFinder, eventId, holdsAnyEvent } from "../../../harness/model/event-ids.js";
import { LIMITS } from "../../../harness/model/limits.js";
import { alteration, payloadOf } from "../../../harness/model/payload.js";
import { redactHistory, redactor, secretsOf } from "../../../harness/model/secrets.js";
import { outputTail } from "../../../harness/system/tail.js";
import { Story } from "../checkers/story.js";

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
    expect(alteration(staged, body)).toContain(how);
  });
});

describe("secrets", () => {
  test("are literal values under a telling name, in a flag or in a URL", () => {
    const env = { API_KEY: "from-env", PGPASSWORD: "${postgres.password}", USE_TOKEN: "true", NAME: "orders" };
    const command = ["relay", "--secret", "from-flag", "--token=joined", "--url", "http://me:in-url@localhost"];
    const parts = {
      env,
      command,
      headers: { Authorization: "Bearer abc" },
      file: "db.password = 'in-file'\nport=5432",
    };
    expect(secretsOf(parts)).toEqual(["from-env", "from-flag", "joined", "in-url", "Bearer abc", "in-file"]);
  });

  test("are hidden in every spelling, the longest first", () => {
    const redact = redactor(['p@ "ss', "long", "longer"]);
    expect(redact('p@ "ss p%40%20%22ss p@ \\"ss longer')).toBe("*** *** *** ***");
    expect(redact("amqp://me:unknown@host PASSWORD 'unknown'")).toBe("amqp://me:***@host PASSWORD '***'");
  });

  test("are hidden where a text was cut in the middle of one", () => {
    const redact = redactor(["hunter2é2"]);
    const cut = Buffer.from("it is hunter2é2").toString("utf8", 0, 14);
    expect(redact(`it is hunt… LIMIT 5, ${cut}…`)).toBe("it is ***… LIMIT 5, it is ***…");
    expect(redact("amqp://me:unkn… PASSWORD 'unkn…")).toBe("amqp://me:***… PASSWORD '***…");
    expect(redact("it is a hunt")).toBe("it is a hunt");
  });

  test("are hidden whole, whatever they hold", () => {
    const redact = redactor([]);
    expect(redact("amqp://me:un…known@host PASSWORD 'un…kn''own' LOGIN")).toBe(
      "amqp://me:***@host PASSWORD '***' LOGIN",
    );
    expect(redact("PASSWORD 'un''kn…")).toBe("PASSWORD '***…");
  });

  test("do not make two message ids alike, nor one id two", () => {
    const story = new Story().stage(1, 2).publish([0, 0], { messageId: "one hunter2" });
    const { history } = story.publish([1], { messageId: "one hunter3" });
    redactHistory(history, redactor(["hunter2", "hunter3"]));
    expect(history.sinks[0].sends.map(({ messageId }) => messageId)).toEqual([
      "one *** #1",
      "one *** #1",
      "one *** #2",
    ]);
  });

  test("are not cut in two at the start of a process's last output", () => {
    const tail = outputTail();
    tail.add(`hunter2hunter2 ${"x ".repeat(4092)}`);
    expect(tail.text().trim()).toBe("x ".repeat(4092).trim());
  });

  test("are taken out of a history", () => {
    const text = "it is hunter2";
    const { history } = new Story()
      .stage(1)
      .publish([0], { statement: text, detail: text, reply: text, altered: text });
    history.sinks[0].sends[0].messageId = text;
    Object.assign(history, { doubts: [text], spoiled: text, output: [{ at: 1, actor: "a", text }] });
    history.transactions[0].error = text;
    history.sinks[0].unrecognised = { count: 1, sample: text };
    redactHistory(history, redactor(["hunter2"]));
    expect(
      JSON.stringify(history)
        .match(/it is [^"]*/g)
        .sort(),
    ).toEqual([...Array(9).fill("it is ***"), "it is *** #1"]);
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

  test("is a commit only if it ends in one", () => {
    const commits = ["COMMIT", "end", "Commit Work", "UPDATE t SET a = ?; COMMIT"];
    const others = ["ROLLBACK", "SELECT CASE WHEN a THEN ? END", "COMMIT; SELECT ?"];
    expect([...commits, ...others].filter(isCommit)).toEqual(commits);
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
