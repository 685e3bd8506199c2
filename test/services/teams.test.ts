// Services as teams have them: several destinations, ids from the server, dead letters, sidecars, TLS and cron.
import { describe, expect, test } from "vitest";
import { baseline } from "../../harness/campaign/profile.js";
import { subjectOf } from "../../harness/config/file.js";
import * as act from "../../harness/model/builders.js";
import { fixture, sharedStack } from "./runner.js";

const { run, stack } = sharedStack(2);

const BROKERS = {
  kafka: { env: { KAFKA_BROKERS: "${kafka.brokers}" }, sink: (topic) => ({ kafka: { topic } }) },
  rabbitmq: { env: { AMQP_URL: "${rabbitmq.url}" }, sink: (exchange) => ({ rabbitmq: { exchange } }) },
};
const insert = (topic) =>
  `INSERT INTO outbox (topic, key, body) VALUES (${topic}, \${event.aggregate}, \${event.payload})`;

function team(broker, { env, ...more } = {}) {
  const config = {
    name: "team",
    setup: { sql: "schema.sql" },
    stage: { sql: insert("'orders'") },
    relay: { command: ["node", "relay.mjs"], env: { DATABASE_URL: "${postgres.url}", ...BROKERS[broker].env, ...env } },
    sinks: [BROKERS[broker].sink("orders")],
  };
  return subjectOf({ ...config, ...more }, "test/data/teams");
}

const timing = { recoveryMs: 3000 };
const atFirstPublish = [act.stage({ events: [1, 2, 1] }), act.runUntil("a", act.before({ publish: 1 }))];
const passed = { violations: [], doubts: [] };
const problemOf = (subject) => baseline(stack(), subject, 1).then(() => "it works", String);

describe.each(["kafka", "rabbitmq"])("on %s", (broker) => {
  const routed = (env) =>
    team(broker, {
      env,
      stage: { types: ["orders", "payments"], sql: insert("${event.type}") },
      sinks: [{ ...BROKERS[broker].sink(["orders", "payments"]), routes: { orders: "orders", payments: "payments" } }],
    });
  const actions = [act.stage({ events: [1, 2, 1, 1] }), act.runUntil("a", act.applied({ publish: 1 })), act.kill("a")];

  test("one sink reads several destinations", async () => {
    const done = await run(await routed(), { actions });
    expect(done).toMatchObject({ ...passed, sinks: { [broker]: { sends: 5, distinct: 4 } } });
    expect(done.guarantees.order).toEqual({ state: "held", under: ["kill"] });
    expect(new Set(done.history.sinks[0].sends.map(({ destination }) => destination)).size).toBe(2);
  });

  test("a type in the wrong destination is a violation", async () => {
    const { violations } = await run(await routed({ MISROUTE: "orders" }), { actions });
    expect(violations).toMatchObject([{ guarantee: "intact", cause: "wrong-destination", evidence: "payments" }]);
  });

  test("an event in the broker's dead letters is parked, and not lost", async () => {
    const subject = await team(broker, { env: { PARK: "broker" }, deadLetters: BROKERS[broker].sink("dead") });
    const done = await run(subject, { actions: [...atFirstPublish, act.refuse("a"), act.settle()] });
    expect(done).toMatchObject({
      ...passed,
      parked: [{ label: "agg-1 v1", after: expect.stringMatching(/refused a publish/) }],
    });
  });

  test("TLS to the broker and to Postgres ends at the gate, where faults land as usual", async () => {
    const DATABASE_URL = "${postgres.url}?sslmode=verify-full&sslrootcert=${tls.ca}";
    const migration = "await new (await import('pg')).Client(process.env.URL).connect(); process.exit(0)";
    const subject = await team(broker, {
      services: { postgres: { tls: true }, [broker]: { tls: true } },
      setup: {
        sql: "schema.sql",
        command: ["node", "--input-type=module", "-e", migration],
        env: { URL: DATABASE_URL },
      },
      env: { DATABASE_URL, CA: "${tls.ca}" },
    });
    const done = await run(subject, { actions: [...actions.slice(0, 2), act.cut("a")] });
    expect(done).toMatchObject({ ...passed, sinks: { [broker]: { sends: 5, distinct: 4 } } });
  });

  test("a client that speaks plain text to a TLS port is told so", async () => {
    const env = broker === "rabbitmq" ? { AMQP_URL: "amqp://${rabbitmq.host}:${rabbitmq.port}" } : {};
    const subject = await team(broker, { services: { [broker]: { tls: true } }, env });
    expect(await problemOf(subject)).toContain("it speaks plain text, and the config has TLS on");
  });
});

test.each([
  ["postgres", "rabbitmq", { DATABASE_URL: "${postgres.url}?sslmode=verify-full" }],
  ["kafka", "kafka", { SSL: "yes" }],
  ["rabbitmq", "rabbitmq", { AMQP_URL: "amqps://${rabbitmq.host}:${rabbitmq.port}" }],
])("a client that insists on TLS to %s is told which key turns it on", async (service, broker, env) => {
  expect(await problemOf(await team(broker, { env }))).toContain(`Set services.${service}.tls to true`);
});

describe("SASL", () => {
  const login = (MECHANISM, PASSWORD = "${kafka.password}") =>
    team("kafka", { services: { kafka: { sasl: true } }, env: { MECHANISM, USER: "${kafka.user}", PASSWORD } });

  test.each(["plain", "scram-sha-256", "scram-sha-512"])(
    "Kafka accepts %s, also after its restart",
    async (mechanism) => {
      const restart = mechanism === "scram-sha-512" ? [act.crash("kafka"), act.heal()] : [act.cut("a")];
      expect(await run(await login(mechanism), { actions: [...atFirstPublish, ...restart] })).toMatchObject(passed);
    },
  );

  test("the broker itself refuses a wrong password", async () => {
    expect(await problemOf(await login("plain", "not-the-one"))).toContain("Invalid username or password");
  });

  test("a client that logs in where that is off is told which key turns it on", async () => {
    const subject = await team("kafka", { env: { MECHANISM: "plain", USER: "u", PASSWORD: "p" } });
    expect(await problemOf(subject)).toContain("Set services.kafka.sasl to true");
  });
});

describe("dead letters in a table", () => {
  const deadLetters = { sql: "SELECT body FROM outbox WHERE dead" };
  const actions = [...atFirstPublish, act.refuse("a")];

  test("are parked if the config names them, and lost if it does not", async () => {
    const named = await run(await team("rabbitmq", { env: { PARK: "table" }, deadLetters }), { actions });
    expect(named).toMatchObject({ ...passed, parked: [{ label: "agg-1 v1", after: "RabbitMQ refused a publish" }] });
    const unnamed = await run(await team("rabbitmq", { env: { PARK: "table" } }), { actions, timing });
    expect(unnamed.violations).toMatchObject([{ guarantee: "no-loss" }]);
  });

  test("are no excuse where no fault sent them there, nor for the canary", async () => {
    const subject = await team("rabbitmq", { env: { PARK: "always" }, deadLetters });
    for (const fault of [[], [act.kill("a")]]) {
      const done = await run(subject, { actions: [act.stage({ events: 1 }), ...fault], timing });
      expect(done.violations).not.toEqual([]);
    }
  });
});

describe("an application that makes the ids", () => {
  const shop = (capture, url) =>
    team("kafka", {
      stage: {
        command: ["node", "api.mjs"],
        env: { DATABASE_URL: "${postgres.url}", PORT: "${instance.port}" },
        http: {
          first: {
            url: "http://127.0.0.1:${instance.port}/orders",
            body: "${event.payload}",
            capture: { order: capture },
          },
          url: `http://127.0.0.1:\${instance.port}${url}/pay`,
          body: "${event.payload}",
        },
      },
      sinks: [{ kafka: { topic: ["orders", "payments"] } }],
    });
  const destinations = ({ history }) =>
    Object.fromEntries(
      history.sinks[0].sends.map(({ event, destination }) => [history.events[event].label, destination]),
    );

  test.each([
    [{ body: "order.id" }, "/orders/${captured.order}"],
    [{ header: "Location" }, "${captured.order}"],
  ])("gives them in its reply (%o), and its COMMIT is found behind base64", async (capture, url) => {
    const actions = [act.stage({ events: [1], end: "rollback" }), act.stage({ events: [1, 1, 1] }), act.kill("a")];
    const done = await run(await shop(capture, url), { actions });
    expect(done).toMatchObject({ ...passed, guarantees: { intact: { state: "held" }, order: { under: ["kill"] } } });
    expect(destinations(done)).toMatchObject({ "agg-1 v1 (try 2)": "orders", "agg-1 v2": "payments" });
  });

  test("begins another aggregate when the first reply is lost", async () => {
    const lost = [
      act.stage({ events: [1], background: true }),
      act.runUntil("app", { phase: "applied", statement: "COMMIT" }),
      act.cut("app"),
    ];
    const done = await run(await shop({ body: "order.id" }, "/orders/${captured.order}"), {
      actions: [...lost, act.stage({ events: [1, 1] })],
    });
    expect(done).toMatchObject(passed);
    expect(destinations(done)).toMatchObject({ "agg-1 v1": "orders", "agg-1 v2": "orders", "agg-1 v3": "payments" });
  });

  test("is quoted when its reply lacks a value", async () => {
    expect(await problemOf(await shop({ body: "id" }, "/orders/${captured.order}"))).toMatch(
      /has no "id" .* \{"order":/,
    );
  });
});

describe("a sidecar", () => {
  const withCounter = (script) =>
    team("rabbitmq", {
      sidecars: [{ name: "lock", command: ["node", script, "${instance.port}", "${instance.dir}/count"] }],
      env: { LOCK_URL: "http://${sidecars.lock.host}:${sidecars.lock.port}" },
    });

  test("is new in each run, whether or not the relay is confined", async () => {
    const subject = await withCounter("counter.mjs");
    for (const _ of [1, 2]) expect(await run(subject, { actions: [act.stage({ events: 2 })] })).toMatchObject(passed);
  });

  test("that does not start is named, with its output", async () => {
    expect(await problemOf(await withCounter("absent.mjs"))).toMatch(/sidecar lock exited .*Cannot find module/s);
  });
});

test("an Avro body is compared with its template after decoding", async () => {
  const actions = [act.stage({ events: 1, payload: "awkward" })];
  expect(await run(await fixture("relays/avro/crashtest.yaml"), { actions })).toMatchObject(passed);
  const rounding = await fixture("relays/avro/crashtest.yaml", ({ stage }) => {
    stage.sql = stage.sql.replace("${event.payload}", "${event.payload}::jsonb || '{\"cents\": 1200}'");
  });
  const { violations } = await run(rounding, { actions });
  expect(violations[0].message).toContain("cents was staged as 1250 and arrived as 1200");
});

test("a relay that exits 0 after each round is learned as one, and has no crash loop", async () => {
  const { profile, runs } = await baseline(stack(), await fixture("relays/cron/crashtest.yaml"), 1);
  expect(profile.timing.cron).toBe(true);
  expect(runs).toMatchObject([passed, passed]);
  expect(runs.flatMap(({ history }) => history.incidents.filter(({ what }) => what === "exited"))).toEqual([]);
});

test("a pause between polls does not count against a deadline while the pace is unknown", async () => {
  const subject = await team("rabbitmq", { env: { POLL_MS: 7000 } });
  const actions = [act.stage({ events: 1 }), act.drain(), act.sql("SELECT")];
  const done = await run(subject, { actions, timing: { recoveryMs: 4500, unpaced: true } });
  expect(done).toMatchObject(passed);
});
