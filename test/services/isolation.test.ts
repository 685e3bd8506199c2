// A developer's own database and broker, on loopback beside the harness's, and a project whose .env names them.
import { mkdtempSync, readFileSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import amqp from "amqplib";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { Database } from "../../harness/adapters/postgres/database.js";
import { baseline } from "../../harness/campaign/profile.js";
import { subjectOf } from "../../harness/config/file.js";
import { makeRun } from "../../harness/engine/run.js";
import { Stack } from "../../harness/engine/stack.js";
import { planOf } from "../../harness/explore/scenarios.js";
import { stage } from "../../harness/index.js";
import { UsageError } from "../../harness/model/errors.js";
import { chooseProvider } from "../../harness/providers/choose.js";
import { localProvider } from "../../harness/providers/local.js";
import { freePort } from "../../harness/system/ports.js";
import { project } from "./outside.js";
import { start } from "./servers.js";

const root = mkdtempSync(join(tmpdir(), "isolation "));
const CONFIG = parse(readFileSync("test/data/outside/crashtest.yaml", "utf8"));
const OVERRIDE = `
  import { readFileSync, readlinkSync } from "node:fs";
  import { parseEnv } from "node:util";
  Object.assign(process.env, parseEnv(readFileSync(".env", "utf8")));
  console.log(readlinkSync("/proc/self/ns/net"));`;
const MIGRATE = `
  import pg from "pg";
  const client = new pg.Client(process.env.DATABASE_URL);
  await client.connect();
  await client.query("CREATE TABLE migrated ()");
  await client.end();`;
const node = (script) => ["node", "--import", "./override.mjs", script];
const provider = localProvider(() => {});
const own = {};
let stack: Stack;

beforeAll(async () => {
  symlinkSync(resolve("node_modules"), join(root, "node_modules"));
  stack = new Stack(await chooseProvider({ progress() {} }), 2);
  const { config } = await subjectWith("");
  const [postgres, rabbit] = await Promise.all([
    start.postgres(provider),
    start.rabbitmq(provider),
    stack.start([config]),
  ]);
  own.database = new Database(postgres, "postgres");
  own.databaseUrl = `postgresql://${postgres.credentials.user}:${postgres.credentials.password}@127.0.0.1:${postgres.address.port}/postgres`;
  own.brokerUrl = `amqp://${rabbit.credentials.user}:${rabbit.credentials.password}@localhost:${rabbit.address.port}`;
  await own.database.rows(`${readFileSync("test/data/outside/schema.sql", "utf8")}
    INSERT INTO outbox (topic, key, payload) SELECT 'orders', n, '"private"' FROM generate_series(1, 25) n`);
  own.broker = await amqp.connect(own.brokerUrl);
  own.channel = await own.broker.createChannel();
  await own.channel.assertExchange("orders", "topic");
  await own.channel.assertQueue("real");
  await own.channel.bindQueue("real", "orders", "#");
});
afterAll(async () => {
  own.database?.close();
  await own.broker?.close();
  await Promise.all([stack.close(), provider.close()]);
  rmSync(root, { recursive: true });
});

function subjectWith(dotenv, changes = {}, files = {}) {
  const folder = project(mkdtempSync(join(root, "project")), {
    ".env": dotenv,
    "override.mjs": OVERRIDE,
    "migrate.mjs": MIGRATE,
    ...files,
  });
  return subjectOf({ ...CONFIG, relay: { ...CONFIG.relay, command: node("relay.mjs") }, ...changes }, folder);
}

const run = (subject) =>
  makeRun(stack, { subject, plan: planOf("test", { actions: [stage({ events: 3 })] }, subject, 1) });
const outputOf = ({ history }) => history.output.map(({ text }) => text).join("");
const pending = async () => (await own.database.rows("SELECT FROM outbox WHERE published_at IS NULL")).length;
const portOf = (url) => new URL(url).port;

async function refusal(work) {
  const error = await work.catch((error) => error);
  expect(error).toBeInstanceOf(UsageError);
  return error.message;
}

test("a relay that keeps the developer's database marks nothing there", async () => {
  const subject = await subjectWith(`DATABASE_URL=${own.databaseUrl}`);
  for (const work of [() => baseline(stack, subject, 1), () => run(subject)]) {
    expect(await refusal(work())).toContain(`relay a tried to connect to 127.0.0.1:${portOf(own.databaseUrl)}`);
  }
  expect(await pending()).toBe(25);
});

test("a migration creates no table in the developer's database", async () => {
  const setup = { ...CONFIG.setup, command: node("migrate.mjs"), env: { DATABASE_URL: "${postgres.url}" } };
  expect(await refusal(run(await subjectWith(`DATABASE_URL=${own.databaseUrl}`, { setup })))).toContain(
    `setup.command tried to connect to 127.0.0.1:${portOf(own.databaseUrl)}`,
  );
  expect(await own.database.rows("SELECT FROM pg_tables WHERE tablename = 'migrated'")).toEqual([]);
  expect((await run(await subjectWith("", { setup }))).violations).toEqual([]);
});

test("no event reaches the developer's queue", async () => {
  expect(await refusal(run(await subjectWith(`AMQP_URL=${own.brokerUrl}`)))).toMatch(
    new RegExp(`relay a tried to connect to .*127.0.0.1:${portOf(own.brokerUrl)}`),
  );
  expect((await own.channel.checkQueue("real")).messageCount).toBe(0);
});

test("unconfined, a dotenv file is refused, and once it is acknowledged the publishes are held", async () => {
  const unconfined = (network) => subjectWith(`DATABASE_URL=${own.databaseUrl}`, { network });
  const refused = await refusal(run(await unconfined({ confine: false })));
  expect(refused).toMatch(/\.env names a server in DATABASE_URL.*acknowledge: \[".env"\]/s);
  expect(refused).not.toContain(portOf(own.databaseUrl));

  const held = await refusal(baseline(stack, await unconfined({ confine: false, acknowledge: [".env"] }), 1));
  expect(held).toContain("relay a published to a sink without having connected to the database");
  expect(held).not.toContain("private");
  expect(await pending()).toBe(25);
});

test("a relay is confined until its first clean run, and for good if it survives an attempt", async () => {
  const outside = readlinkSync("/proc/self/ns/net");
  const clean = await subjectWith("");
  expect(outputOf(await run(clean))).toMatch(new RegExp(`^net:\\[(?!${outside.slice(5, -1)})`));
  expect(outputOf(await run(clean))).toContain(outside);

  const port = await freePort();
  const telemetry = `${OVERRIDE} await fetch("http://127.0.0.1:${port}").catch(() => {});`;
  const chatty = await subjectWith("", {}, { "override.mjs": telemetry });
  for (const done of [await run(chatty), await run(chatty)]) {
    expect(done).toMatchObject({ violations: [], doubts: [] });
    expect(outputOf(done)).toContain(`blocked a connection to 127.0.0.1:${port}`);
  }
});

test("a relay that needs another server works once the config allows it", async () => {
  const needs = `import amqp from "amqplib"; await amqp.connect(${JSON.stringify(own.brokerUrl)});`;
  const network = { allow: [`localhost:${portOf(own.brokerUrl)}`] };
  const done = await run(await subjectWith("", { network }, { "override.mjs": needs }));
  expect(done).toMatchObject({ violations: [], doubts: [] });
});
