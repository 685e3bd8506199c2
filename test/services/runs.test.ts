// Whole runs on one set of services: what they repeat, what they catch, and what they say of a config that is wrong.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { CheckLog } from "../../harness/campaign/check-log.js";
import { confirmed } from "../../harness/campaign/confirm.js";
import { Executor } from "../../harness/campaign/executor.js";
import { baseline } from "../../harness/campaign/profile.js";
import { sweep } from "../../harness/campaign/sweep.js";
import { loadConfig, subjectOf } from "../../harness/config/file.js";
import { resultOf } from "../../harness/engine/result.js";
import { makeRun, repeatOf } from "../../harness/engine/run.js";
import { Stack } from "../../harness/engine/stack.js";
import { ResultStore } from "../../harness/explore/result-store.js";
import { planOf } from "../../harness/explore/scenarios.js";
import { applied, before, coast, hold, kill, refuse, restart, runUntil, stage } from "../../harness/index.js";
import { chooseProvider } from "../../harness/providers/choose.js";
import { packagePath } from "../../harness/system/package.js";

const RELAY = packagePath("dist/fixtures/relays/polling/relay.js");
const ENV = { DATABASE_URL: "${postgres.url}", AMQP_URL: "${rabbitmq.url}", OUTBOX_POLL_MS: "10", TIMEOUT_MS: "60000" };
const folder = mkdtempSync(join(tmpdir(), "runs "));
let stack: Stack;

beforeAll(async () => {
  stack = new Stack(await chooseProvider({ progress() {} }), 4);
});
afterAll(async () => {
  await stack.close();
  rmSync(folder, { recursive: true });
});

const fixture = (path) => loadConfig(packagePath("fixtures", path));
const run = (subject, script, seed = 1) => makeRun(stack, { subject, plan: planOf("test", script, subject, seed) });
const polling = (changes = {}, relay = {}) =>
  subjectOf(
    {
      name: "polling",
      setup: { sql: [packagePath("fixtures/relays/polling/schema.sql")] },
      stage: {
        sql: "INSERT INTO outbox (topic, key, payload) VALUES ('orders', ${event.aggregate}, ${event.payload})",
      },
      relay: { command: ["node", RELAY], env: ENV, ...relay },
      sinks: [{ rabbitmq: { exchange: "orders" } }],
      ...changes,
    },
    folder,
  );
const killedOnce = [stage({ events: 3 }), runUntil("a", applied({ publish: 2 })), kill("a")];

test("a relay that has a lease to renew keeps running while the next one starts", async () => {
  const command = ["sh", "-c", `[ \${instance.name} = a ] || sleep 1; exec node "$0"`, RELAY];
  const pollsWhileBStarts = async (timers) => {
    const subject = await polling({ timers, promises: { instances: 2 } }, { command });
    const { history, violations, doubts } = await run(subject, { relays: 2, actions: [stage({ events: 2 })] });
    expect([violations, doubts]).toEqual([[], []]);
    const [from, to] = history.incidents.filter(({ actor }) => actor === "b").map(({ at }) => at);
    return history.steps.filter(({ actor, sent }) => actor === "a" && sent > from && sent < to).length;
  };
  expect(await pollsWhileBStarts({ leaseMs: 500 })).toBeGreaterThan(0);
  expect(await pollsWhileBStarts({})).toBe(0);
});

test("a relay that is given RabbitMQ's addresses and no virtual host reaches its sink", async () => {
  const AMQP_URL = "amqp://${rabbitmq.user}:${rabbitmq.password}@${rabbitmq.addresses}";
  const { sinks } = await run(await polling({}, { env: { ...ENV, AMQP_URL } }), { actions: [stage({ events: 2 })] });
  expect(sinks.rabbitmq.distinct).toBe(2);
});

describe.each(["kafka", "rabbitmq"])("on %s", (broker) => {
  test("a seed gives one history of three relays, another seed another, and a schedule overrules the seed", async () => {
    const subject = await fixture(`relays/polling/${broker}.yaml`);
    const script = {
      relays: 3,
      env: { BATCH_SIZE: "5", OUTBOX_POLL_MS: "5", TIMEOUT_MS: "60000" },
      actions: [stage({ events: 30, aggregates: 4 }), runUntil("b", applied({ publish: 2 })), kill("b"), restart("b")],
    };
    const [first, again, other] = await Promise.all([
      run(subject, script),
      run(subject, script),
      run(subject, script, 2),
    ]);
    expect(first.sinks[broker]).toMatchObject({ sends: 32, distinct: 30 });
    expect(again.historyDigest).toBe(first.historyDigest);
    expect(other.schedule).not.toEqual(first.schedule);

    const followed = await makeRun(stack, { ...repeatOf(first), plan: { ...first.spec.plan, seed: 2 } });
    expect(followed.departure).toBeUndefined();
    expect(followed.schedule).toEqual(first.schedule);
  });

  test("a refusal is the broker's own error, and stores nothing", async () => {
    const actions = [stage({ events: 1 }), runUntil("a", before({ publish: 1 })), refuse("a")];
    const { history, sinks } = await run(await fixture(`relays/polling/${broker}.yaml`), { actions });
    const replies = history.steps
      .filter(({ operation, events }) => operation === "publish" && events.includes(0))
      .map(({ reply }) => reply);
    expect(replies).toEqual([expect.stringMatching(/CORRUPT_MESSAGE|^nack$/), expect.stringMatching(/offset|^ack$/)]);
    expect(sinks[broker].sends).toBe(1);
  });
});

test("a relay that marks before it publishes loses an event, in a second run too", async () => {
  const actions = [stage({ events: 1 }), runUntil("a", before({ publish: 1 })), hold("a"), coast(300), kill("a")];
  const subject = await fixture("broken/01-marks-early/crashtest.yaml");
  const { delivered } = (await baseline(stack, subject, 1)).profile;
  const plan = planOf("test", { actions, timing: { recoveryMs: 1000 } }, subject, 1);
  const first = await makeRun(stack, { subject, plan: { ...plan, delivered } });
  const { verdict, violations } = resultOf("test", await confirmed((spec) => makeRun(stack, spec), first));
  expect(verdict).toBe("fail");
  expect(violations).toMatchObject([{ guarantee: "no-loss", kind: "marks-early", events: [0] }]);
});

test("a backlog that outlasts its deadline but keeps arriving is neither lost nor stalled", async () => {
  const slowMarks = `
    CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.2); RETURN NEW; END';
    CREATE TRIGGER slow BEFORE UPDATE ON outbox FOR EACH ROW EXECUTE FUNCTION slow()`;
  const { violations, doubts, sinks } = await run(await polling({}, { env: { ...ENV, BATCH_SIZE: "1" } }), {
    mode: "free",
    actions: [{ do: "sql", sql: slowMarks }, stage({ events: 20 })],
    timing: { recoveryMs: 3000, perEventMs: 0 },
  });
  expect([violations, doubts, sinks.rabbitmq.distinct]).toEqual([[], [], 20]);
});

test("a replay waits for a saved repeat, and says so if it does not come", async () => {
  const spec = repeatOf(await run(await polling(), { actions: [stage({ events: 1 })] }));
  const publish = spec.schedule.find(([, , step]) => step.includes("publish agg-1 v1"));
  const { departure, doubts } = await makeRun(stack, { ...spec, schedule: [...spec.schedule, publish] });
  expect([departure, doubts]).toEqual(['relay a did not take the saved step "rabbitmq: publish agg-1 v1"', []]);
});

test("a chain has no more cells than there is room for, and none begins once there is none", async () => {
  const subject = await fixture("relays/polling/rabbitmq.yaml");
  const context = { subject, seed: 1, profile: (await baseline(stack, subject, 1)).profile };
  const store = new ResultStore("check", 1, folder);
  const executor = new Executor(stack, context, new CheckLog(store, { scenario: "test" }, { note() {} }), false);
  await executor.runChain(sweep(context).slice(0, 6), () => (store.size < 4 ? 2 : 0));
  expect(store.runs.map(({ verdict }) => verdict)).toEqual(Array(4).fill("pass"));
});

test("a point that never comes is no pass", async () => {
  const actions = [stage({ events: 1 }), runUntil("a", before({ publish: 2 })), kill("a")];
  const { verdict, reason } = resultOf("test", await run(await polling(), { actions }));
  expect([verdict, reason]).toEqual([
    "inconclusive",
    "relay a never sent the request that the run was waiting for: publish #2",
  ]);
});

describe("a relay's process", () => {
  test("inherits no DATABASE_URL, and no password reaches its history", async () => {
    vi.stubEnv("DATABASE_URL", "postgres://production");
    const { DATABASE_URL, ...rest } = ENV;
    const relay = {
      command: ["sh", "-c", 'env; DATABASE_URL="$DB" exec node "$0"', RELAY],
      env: { ...rest, DB: DATABASE_URL, API_TOKEN: "hunter2hunter2" },
    };
    const { history, doubts } = await run(await polling({}, relay), { actions: [stage({ events: 1 })] });
    vi.unstubAllEnvs();
    const output = history.output.map(({ text }) => text).join("");
    expect(doubts).toEqual([]);
    expect(output).toMatch(/^DB=postgresql:\/\/\w+:\*\*\*@/m);
    expect(output).toContain("API_TOKEN=[relay.env.API_TOKEN]");
    expect(JSON.stringify(history)).not.toMatch(/production|hunter2/);
  });

  test("is killed with its whole tree, and may flood its output", async () => {
    const command = ["sh", "-c", 'yes | head -c 50000000 & setsid node "$0" & wait', RELAY];
    const { history, sinks, doubts } = await run(await polling({}, { command }), { actions: killedOnce });
    expect([doubts, sinks.rabbitmq.sends]).toEqual([[], 5]);
    expect(JSON.stringify(history.output).length).toBeLessThan(250_000);
  });

  test("that exits over a fault has its whole deadline once it is back", async () => {
    // The first life ends a moment after its link is cut, and the second is slower to start than the deadline is long.
    const script = `if [ -e "$1/ran" ]; then sleep 2; exec node "$0"; fi; touch "$1/ran"
      RETRY_MS=60000 RETRY_MAX_MS=60000 node "$0" 2>&1 | while read -r line; do echo "$line"; [ "$line" = ready ] || kill -9 $$; done`;
    const subject = await polling(
      {},
      { command: ["sh", "-c", script, RELAY, "${instance.dir}"], ready: { log: "ready" } },
    );
    const actions = [stage({ events: 3 }), runUntil("a", applied({ publish: 1 })), { do: "cut", actor: "a" }];
    const { violations, history } = await run(subject, { actions, timing: { recoveryMs: 1000 } });
    expect(history.incidents.filter(({ what }) => what === "exited")).toHaveLength(1);
    expect(violations).toEqual([]);
  });

  test("that crashes in a loop ends in a verdict", async () => {
    const command = ["sh", "-c", '[ -e "$1/ran" ] && exit 7; touch "$1/ran"; exec node "$0"', RELAY, "${instance.dir}"];
    const { violations } = await run(await polling({}, { command }), {
      actions: killedOnce,
      timing: { recoveryMs: 500 },
    });
    expect(violations).toMatchObject([{ guarantee: "progress", cause: "crash-loop" }]);
  });
});

describe.concurrent("the baseline says why a config does not work", () => {
  writeFileSync(join(folder, "bad.sql"), "SELECT 1;\n\nCREATE TABL outbox ();\n");
  // In a file, since what the config itself spells out is hidden in a process's output.
  const script = (name, code) => {
    writeFileSync(join(folder, name), code);
    return { command: ["node", name] };
  };
  test.for([
    ["a missing command", {}, { command: ["no-such-relay"] }, /could not be started.*no-such-relay/],
    ["setup SQL", { setup: { sql: ["bad.sql"] } }, {}, /bad\.sql:3: .*syntax error/],
    [
      "stage SQL",
      { stage: { sql: "SELECT 1;\nINSERT INTO outbx VALUES (${event.id})" } },
      {},
      /stage\.sql, line 2: .*outbx/,
    ],
    [
      "an exit",
      {},
      script("exits.js", "console.error('no config'); process.exit(4)"),
      /exited with status 4.*no config/s,
    ],
    [
      "no connection",
      {},
      script("waits.js", "console.log('idle'); setInterval(() => {}, 1e6)"),
      /connected to none.*idle/s,
    ],
    [
      "another exchange",
      { stage: { sql: "INSERT INTO outbox (topic, key, payload) VALUES ('sales', 'k', ${event.payload})" } },
      {},
      /NOT_FOUND - no exchange 'sales'/,
    ],
    [
      "an exchange that is no sink",
      { stage: { sql: "INSERT INTO outbox (topic, key, payload) VALUES ('amq.topic', 'k', ${event.payload})" } },
      {},
      /published to .*amq\.topic k.* The sinks are: orders|NO_ROUTE/,
    ],
    [
      "messages with no event id",
      {
        stage: {
          sql: `INSERT INTO outbox (topic, key, payload) SELECT 'orders', 'k', '{"n": 1}' WHERE \${event.id} <> ''`,
        },
      },
      {},
      /carry no event id.*a JSON object with the fields n, eventId/s,
    ],
  ])("%s", async ([, changes, relay, message]) => {
    await expect(baseline(stack, await polling(changes, relay), 1)).rejects.toThrow(message);
  });

  test("a relay that goes round the gate", async () => {
    const kafka = await fixture("relays/polling/kafka.yaml");
    const { host, port } = await stack.lease(
      kafka.config,
      [],
      async ({ brokers }) => brokers.get("kafka").host.server.address,
    );
    const env = { DATABASE_URL: ENV.DATABASE_URL, KAFKA_BROKERS: `${host}:${port}` };
    const subject = await polling({ sinks: [{ kafka: { topic: "orders" } }], network: { confine: false } }, { env });
    await expect(baseline(stack, subject, 1)).rejects.toThrow(/bypassed the harness's proxy/);
  });
});
