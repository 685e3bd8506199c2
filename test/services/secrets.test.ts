// A relay that logs all of its settings, and nothing of them in what the command prints or saves.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { packagePath } from "../../harness/system/package.js";
import { project, resultsIn, shellEnv } from "./outside.js";

/** Every secret holds this, so that one search finds any of them in any spelling. */
const MARK = "hush";

const LOGGER = `
import { readFileSync } from "node:fs";
const { env, argv } = process;
const [json, xml] = ["a.json", "a.xml"].map((name) => readFileSync(env.DIR + "/" + name, "utf8"));
console.log("settings:", env, JSON.stringify(env), argv, json, xml, JSON.parse(json), /<pin>(.*)</.exec(xml)[1]);
console.log(env.AUTH.split(" ")[1], new URL(env.HOOK).searchParams.get("api_key"), new URL(env.SENTRY_DSN).username);
console.log(/me:(.*)@/.exec(env.CACHE)[1], encodeURIComponent(env.PHRASE), env.PEM.split("\\n"));
if (env.QUIT) process.exit(1);
await import("./relay.mjs");
`;

const config = (env) => ({
  name: "talkative",
  setup: { sql: ["schema.sql"] },
  stage: {
    sql: `INSERT INTO outbox (topic, key, payload)
      VALUES ('orders', 'hush-route', jsonb_build_object('id', \${event.id}, 'grant', 'hush-in-sql'))`,
  },
  relay: {
    command: ["node", "logger.mjs", "--licence=hush-flag", "hush-argument"],
    env: {
      DATABASE_URL: "${postgres.url}",
      AMQP_URL: "${rabbitmq.url}",
      DIR: "${instance.dir}",
      STRIPE_KEY: "sk_live_hush",
      SENTRY_DSN: "https://hushdsn@example.test/1",
      PHRASE: 'a "hush" with spaces',
      HOOK: "https://example.test/?api_key=hush%2Fquery",
      CACHE: "redis://me:hush/slash@example.test",
      AUTH: "Bearer hushbearer",
      PEM: "-----BEGIN KEY-----\nhushFirstLine\nhushSecondLine==\n-----END KEY-----\n",
      ...env,
    },
    files: { "a.json": '{"password": "hush \\"json\\""}', "a.xml": "<a>\n<pin>hush in xml</pin>\n</a>" },
  },
  sinks: [{ rabbitmq: { exchange: "orders" } }],
});

const SCENARIOS = `
import { drain, scenario, stage } from ${JSON.stringify(packagePath("dist/harness/index.js"))};
export default ["works", "quits"].map((name) =>
  scenario({ name, claim: "It delivers.", config: name + ".json", actions: [stage({ events: 2 }), drain()] }),
);
`;

test("no secret of a relay that logs its settings is printed or saved", () => {
  const folder = mkdtempSync(join(tmpdir(), "secrets-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  project(folder, {
    "logger.mjs": LOGGER,
    "works.json": config({}),
    "quits.json": config({ QUIT: "1" }),
    "scenarios.mjs": SCENARIOS,
  });
  symlinkSync(packagePath("node_modules"), join(folder, "node_modules"));
  const args = [packagePath("dist/harness/cli/main.js"), "run", "scenarios.mjs"];
  const { stdout, stderr } = spawnSync(process.execPath, args, { cwd: folder, env: shellEnv(), encoding: "utf8" });

  const printed = stdout + stderr;
  const saved = readdirSync(join(folder, "reports"), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => readFileSync(join(parentPath, name), "utf8"))
    .join("\n");
  // The page holds each history compressed.
  const packed = saved.match(/H4sI[\w+/]+=*/g).map((text) => gunzipSync(Buffer.from(text, "base64")).toString());
  for (const text of [printed, saved, packed.join("\n")]) {
    expect(text).toMatch(/\[relay\.(env|command|files)\./);
    expect(text.match(new RegExp(`.{0,40}${MARK}.{0,40}`, "gi"))).toBeNull();
  }
  const works = resultsIn(folder).runs.find(({ scenario }) => scenario.endsWith("works"));
  expect(works).toMatchObject({ verdict: "pass", sinks: { rabbitmq: { sends: 2 } } });
  expect(packed.join()).toContain("FROM outbox WHERE published_at IS NULL");
});
