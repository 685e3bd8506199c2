// What a relay's sockets report under each fault, through a real Toxiproxy.
import { afterAll, beforeAll, expect, test } from "vitest";
import { subjectOf } from "../../harness/config/file.js";
import { makeRun } from "../../harness/engine/run.js";
import { Stack } from "../../harness/engine/stack.js";
import { planOf } from "../../harness/explore/scenarios.js";
import { crash, heal, network, runFor, settle, stage } from "../../harness/index.js";
import { chooseProvider } from "../../harness/providers/choose.js";
import { packagePath } from "../../harness/system/package.js";

let stack: Stack;
beforeAll(async () => {
  stack = new Stack(await chooseProvider({ progress() {} }), 1);
});
afterAll(() => stack.close());

/** Runs beside the relay. It keeps one connection busy, and says why that and each new one failed. */
const WITNESS = `
  const { Client } = require("pg");
  const say = (when) => (error) => console.log(when, error.code ?? error.message);
  const pause = () => new Promise((resume) => setTimeout(resume, 20));
  async function use(client) {
    for (;; await pause()) await client.query("SELECT 1");
  }
  (async () => {
    for (;; await pause()) {
      const client = new Client(process.env.DATABASE_URL).on("error", say("open:"));
      await client.connect().then(() => (console.log("witnessing"), use(client).catch(() => {})), say("new:"));
    }
  })();`;

test.each([
  ["a reset", network("a", "postgres", "reset"), "open: ECONNRESET"],
  ["an outage", network("a", "postgres", "outage"), "new: ECONNREFUSED"],
  ["a crash", crash("postgres"), "new: ECONNREFUSED"],
])("under %s a relay is told so, and it recovers", async (_, fault, expected) => {
  const relay = packagePath("dist/fixtures/relays/polling/relay.js");
  const config = {
    name: "witnessed",
    setup: { sql: [packagePath("fixtures/relays/polling/schema.sql")] },
    stage: { sql: "INSERT INTO outbox (topic, key, payload) VALUES ('orders', ${event.aggregate}, ${event.payload})" },
    relay: {
      command: ["sh", "-c", 'node -e "$1" & exec node "$0"', relay, WITNESS],
      env: { DATABASE_URL: "${postgres.url}", AMQP_URL: "${rabbitmq.url}", OUTBOX_POLL_MS: "10" },
      ready: { log: "witnessing" },
    },
    sinks: [{ rabbitmq: { exchange: "orders" } }],
  };
  const subject = await subjectOf(config, packagePath());
  const actions = [stage({ events: 1 }), settle(), fault, runFor(1000), heal(), stage({ events: 1 })];
  const plan = planOf("test", { mode: "free", actions }, subject, 1);
  const { history, violations } = await makeRun(stack, { subject, plan });
  expect(history.output.map(({ text }) => text).join("\n")).toContain(expected);
  expect(violations).toEqual([]);
});
