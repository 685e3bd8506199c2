import { inspect } from "node:util";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { OutputLog } from "../../../harness/engine/output-log.js";
import { configSchema } from "../../../harness/model/config.js";
import { outlineOf } from "../../../harness/model/outline.js";
import { redactHistory, redactor, secretsOf } from "../../../harness/model/secrets.js";
import { outputTail } from "../../../harness/system/tail.js";
import { Story } from "../checkers/story.js";

const SQL = "INSERT INTO public.outbox_events (id, payload) VALUES (${event.id}, ${event.payload})";

function redactorOf({ env, files, args = [], ...rest }, plan) {
  const config = configSchema.parse({
    name: "shop",
    stage: { sql: SQL },
    relay: { command: ["node", "relay.mjs", ...args], env, files },
    sinks: [{ rabbitmq: { exchange: "orders.placed" } }],
    ...rest,
  });
  return redactor(secretsOf(config, plan));
}

const file = (text) => ({ files: { settings: text } });
const env = (value) => ({ env: { A: value } });

describe("a literal of the config", () => {
  test("is shown by its name", () => {
    const redact = redactorOf({ env: { STRIPE_KEY: "sk_live_abc" }, args: ["--name", "quietword"] });
    expect(redact("key=sk_live_abc, quietword")).toBe("key=[relay.env.STRIPE_KEY], [relay.command.3]");
  });

  test.each([
    ["correct horse battery", env("correct horse battery")],
    ["quietword", env("https://example.test/v1?api_key=quietword&b=1")],
    ["quiet word", env("https://example.test/?a=quiet%20word")],
    ["quietword", env("${postgres.url}?sslpin=quietword")],
    ["qui/et@word", env("amqp://me:qui/et@word@example.test/")],
    ["qui/et", env("amqp://me:qui%2Fet@example.test/")],
    ["quietword", env("https://quietword@example.test/42")],
    ["T0a1B2c3", env("https://example.test/hooks/T0a1B2c3/x")],
    ["quietword", env("Bearer quietword")],
    ["quietword", env(`Basic ${btoa("me:quietword")}`)],
    ["quiet word", env("Host=${postgres.host};Pin=quiet word;Pooling=true")],
    ["quietword", env("SELECT * FROM outbox WHERE tenant = 'quietword'")],
    ["quietword", env("firstword,quietword,lastword")],
    ["4111111111111111", env("4111111111111111")],
    ["abcd", { env: { DB_PASSWORD: "abcd" } }],
    ["1234", { args: ["--password", "1234"] }],
    ["quietword", { args: ["--dsn=quietword"] }],
    ["quietword", { args: ["-pquietword"] }],
    ["quietword", { args: ["-c", "exec relay --pin quietword --fast"] }],
    ["MIIEvQIBADANBg", env("-----BEGIN KEY-----\r\nMIIEvQIBADANBg\r\nkqhkiGwBAQEF==\r\n-----END KEY-----")],
    ["kqhkiGwBAQEF==", file('{"key": "-----BEGIN KEY-----\\nMIIEvQIBADANBg\\nkqhkiGwBAQEF==\\n"}')],
    ['quiet "word"', file('{\n  "a": {"pin": "quiet \\"word\\"", "port": ${postgres.port}}\n}')],
    ["quiet & word", file("<a>\n  <pin>quiet &amp; word</pin>\n</a>")],
    ["quiet word", file('<a>\n  <add key="pin" value="quiet word"/>\n</a>')],
    ["a quiet word", file("a:\n  pin: a quiet word # ours\n  b: 1")],
    ["a quiet word", file("[a]\npin = a quiet word\n")],
    ["it's quiet", { stage: { sql: "SELECT stage(${event.id}, 'it''s quiet')" } }],
    ["quietword", { stage: { sql: "SELECT stage(${event.id}, $x$quietword$x$)" } }],
    ["quietword", { stage: { http: { url: "http://localhost/", headers: { "x-a": "Token quietword" } } } }],
    ["quietword", { stage: { http: { url: "http://localhost/", body: '{"id":"${event.id}","a":"quietword"}' } } }],
    ["quietword", { setup: { command: ["migrate", "quietword"] } }],
    ["quietword", { consumers: [{ name: "c", command: ["c"], effects: "SELECT 1", env: { A: "quietword" } }] }],
  ])("%j is hidden when it comes from %j", (secret, config) => {
    expect(redactorOf(config)(`< ${secret} >`)).toMatch(/^< \[[^\]]+\] >$/);
  });

  test("is hidden when it comes from a plan", () => {
    const plan = { env: { A: "quietword" }, actions: [{ do: "start", actor: "a", env: { B: "otherword" } }] };
    expect(redactorOf({}, plan)("quietword otherword")).toBe("[plan.env.A] [plan.env.B]");
  });

  test("is hidden however a logger spells it", () => {
    const spellings = [String, JSON.stringify, encodeURIComponent, inspect, (a) => `${new URLSearchParams({ a })}`];
    const middle = fc.string({ unit: fc.constantFrom(..."ab1 \"'\\/&<%+=:@é世"), maxLength: 12 });
    fc.assert(
      fc.property(middle, (text) => {
        const secret = `QQQ${text}ZZZ`;
        const redact = redactorOf(env(secret));
        for (const spell of spellings) expect(redact(spell(secret))).not.toMatch(/QQQ|ZZZ/);
      }),
      { seed: 1, numRuns: 200 },
    );
  });

  test("stays if it is short, a small number or the name of a program, a flag, a table or a sink", () => {
    const redact = redactorOf({
      args: ["--verbose", "--port=${instance.port}"],
      env: { TABLE: "outbox_events", TO: "orders.placed", MS: "120000", LOG: "debug", HOST: "127.0.0.1" },
      files: { a: "poll.interval=20\nclaim=SELECT id FROM jobs LIMIT 500\n", b: '{\n  "batchSize": 100\n}' },
    });
    const text =
      "node relay.mjs --verbose --port=80: INSERT INTO public.outbox_events (payload) to orders.placed at 127.0.0.1 " +
      'in 120000 ms, debug, poll.interval=20, "batchSize": 100, SELECT id FROM jobs LIMIT 500';
    expect(redact(text)).toBe(text);
  });
});

describe("a secret", () => {
  test("is hidden whole where it holds or overlaps another", () => {
    expect(redactor(["long", "longer", "gerbil"])("longer, longerbil")).toBe("***, ******");
  });

  test("is hidden where a text was cut in the middle of it", () => {
    const redact = redactor(["hunter2é2"]);
    const cut = Buffer.from("it is hunter2é2").toString("utf8", 0, 14);
    expect(redact(`it is hunt… LIMIT 5, ${cut}…`)).toBe("it is ***… LIMIT 5, it is ***…");
    expect(redact("it is a hunt")).toBe("it is a hunt");
  });

  test.each([
    ["amqp://me:unknown@host PASSWORD 'unknown'", "amqp://me:***@host PASSWORD '***'"],
    ["amqp://me:unkn… PASSWORD 'un''kn…", "amqp://me:***… PASSWORD '***…"],
    ["amqp://me:un…known@host PASSWORD 'un…kn''own' LOGIN", "amqp://me:***@host PASSWORD '***' LOGIN"],
  ])("that the config does not hold is hidden in %j", (text, hidden) => {
    expect(redactor([])(text)).toBe(hidden);
  });

  test.each([" ", "\n"])("is not cut in two where output is left out, with %j between copies", (between) => {
    const secret = "QQQQ QQQQ ZZZZ";
    const redact = redactor([secret]);
    for (let shift = 0; shift <= secret.length; shift++) {
      const [log, tail] = [new OutputLog("a"), outputTail()];
      const all = ".".repeat(shift) + (secret + between).repeat(6000) + ".".repeat(shift);
      for (const chunk of all.match(/.{1,7001}/gs)) {
        log.add(0, chunk);
        tail.add(chunk);
      }
      const kept = [...log.finish(0).map(({ text }) => redact(text)), redact(tail.text())].join();
      expect(kept).toContain("***");
      expect(kept).not.toMatch(/QQQQ|Z/);
    }
  });
});

describe("a history", () => {
  test("loses a secret from every text, also in a field that is new, and its earlier copy does not", () => {
    const text = "it is hunter2";
    const { history } = new Story()
      .stage(1)
      .publish([0], { statement: text, detail: text, reply: text, altered: text });
    history.sinks[0].sends[0].messageId = text;
    history.transactions[0].error = text;
    const rows = [{ actor: text, bytes: Buffer.from(text) }];
    Object.assign(history, { doubts: [text], spoiled: text, output: [{ at: 1, actor: "a", text }] });
    Object.assign(history, { observations: [{ name: "n", at: 1, rows }], later: [{ mode: [text] }] });
    const before = { ...history };
    redactHistory(history, redactor(["hunter2"]));
    expect(JSON.stringify(history).match(/it is [^"]*/g)).toEqual(Array(12).fill("it is ***"));
    expect(JSON.stringify(before)).not.toContain("***");
  });

  test("keeps its structure, and the names in its queries, whatever the secrets are", () => {
    const { history } = new Story().stage(2).publish([0, 1], { statement: "t", detail: "", reply: "" });
    const [first] = history.steps;
    history.steps.push({ ...first, operation: "query", statement: "DELETE FROM jobs", detail: "DELETE FROM jobs" });
    const before = structuredClone(history);
    const words = ["publish", "query", "committed", "relay", "jobs", first.service, history.mode, history.events[0].id];
    redactHistory(history, redactor(words));
    expect(history).toEqual(before);
  });

  test("keeps message ids as equal or unequal as they were", () => {
    const story = new Story().stage(1, 2).publish([0, 0], { messageId: "one hunter2" });
    const { history } = story.publish([1], { messageId: "one hunter3" });
    redactHistory(history, redactor(["hunter2", "hunter3"]));
    expect(history.sinks[0].sends.map(({ messageId }) => messageId)).toEqual(["one ***", "one ***", "one *** #2"]);
  });

  test("spells a destination alike in every run, and two destinations differently", () => {
    const destinationOf = (statement) => {
      const { history } = new Story().stage(1).publish([0], { statement });
      redactHistory(history, redactorOf(file("a=first.route\nb=second.route")));
      return history.steps.at(-1).statement;
    };
    const [one, other, again] = ["first.route", "second.route", "first.route"].map(destinationOf);
    expect([one === again, one === other, /route/.test(one + other)]).toEqual([true, false, false]);
  });

  test("holds no key or body of a foreign message in a batch with ours", () => {
    const messages = [
      { events: [], key: "4111" },
      { events: [0], key: "ours" },
    ];
    const { history } = new Story().stage(1).publish([0], { detail: "4111" });
    Object.assign(history.steps.at(-1), { messages });
    redactHistory(history, redactor([]));
    expect(history.steps.at(-1).messages.map(({ key }) => key)).toEqual([null, "ours"]);
    expect(history.steps.at(-1).detail).not.toContain("4111");
  });

  test("holds nothing of a message with no event of the run", () => {
    const { history } = new Story().stage(1).publish([0], { detail: "ours" });
    history.steps.push({ ...history.steps.at(-1), events: [], detail: '{"card":"4111"}' });
    redactHistory(history, redactor([]));
    expect(history.steps.slice(-2).map(({ detail }) => detail)).toEqual(["ours", expect.not.stringContaining("4111")]);
  });
});

test.each([
  ['{"card":"4111","ann@example.test":1}', "a body of 36 bytes (a JSON object with the fields card and 1 more)"],
  ['["4111"]', "a body of 8 bytes (a JSON array of 1 item)"],
  ["card 4111\n", "a body of 10 bytes (text)"],
  ["\u0000\u00014111", "a body of 6 bytes (binary)"],
  ["", "an empty body"],
])("the outline of the message %j has no value of it", (body, outline) => {
  const message = { key: Buffer.from("ann"), headers: { tenant: "acme" }, body: Buffer.from(body) };
  expect(outlineOf(message)).toBe(`a key of 3 bytes, the header tenant, and ${outline}`);
});
