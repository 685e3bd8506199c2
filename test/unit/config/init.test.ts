import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { init } from "../../../harness/cli/init.js";
import { loadConfig } from "../../../harness/config/file.js";
import { placeholdersIn } from "../../../harness/model/placeholders.js";
import { folderWith } from "./folder.js";

async function draft(files, options = {}) {
  const folder = folderWith(files);
  const file = join(folder, "crashtest.yaml");
  const schema = files["my schema.sql"] === undefined ? undefined : [join(folder, "my schema.sql")];
  const printed = (await init({ config: file, schema, ...options })).join("\n");
  return { folder, printed, text: readFileSync(file, "utf8"), config: (await loadConfig(file)).config };
}

test("writes a config that loads, and a JSON Schema that it points to", async () => {
  const { folder, text, config } = await draft({}, { broker: "rabbitmq" });
  expect(config.sinks).toMatchObject([{ rabbitmq: { exchange: "events" } }]);
  const path = /yaml-language-server: \$schema=(.*)/.exec(text)[1];
  const schema = JSON.parse(readFileSync(join(folder, path), "utf8"));
  expect(schema.required).toEqual(["name", "stage", "sinks"]);
  expect(schema.properties.promises.properties.order.enum).toContain("latest-last");
});

test.each([
  ["typeorm", "uuid", { id: "id", aggregate: '"orderId"', payload: "payload" }],
  ["prisma", "uuid", { id: "id", aggregate: '"aggregateId"', version: "version", payload: "data" }],
  ["change-capture", "uuid", { id: "id", aggregate: "aggregateid", payload: "payload" }],
  ["rails", "integer", { id: "uuid", aggregate: "eventable_id", payload: "payload" }],
  ["django", "integer", { aggregate: "order_id", payload: "message" }],
  ["partitioned", "integer", { id: "event_id", aggregate: "stream_id", version: "stream_version", payload: "content" }],
])("finds the event's columns in the %s schema", async (name, aggregateType, columns) => {
  const { config, printed } = await draft({}, { schema: [resolve(`test/data/schemas/${name}.sql`)] });
  const found = [...config.stage.sql.matchAll(/\$\{event\.(\w+)\}.* -- (.*)/g)].map((match) => match.slice(1));
  expect(Object.fromEntries(found)).toEqual(columns);
  expect(config.stage.aggregateType).toBe(aggregateType);
  expect(printed).not.toContain("could also be");
});

test("flags its guesses, and says when several tables or none could be the outbox", async () => {
  const table = (name) => `CREATE TABLE ${name} (payload jsonb, status text NOT NULL CHECK (status IN ('x', 'NEW')));`;
  const several = await draft({ "my schema.sql": table("audit_events") + table("outbox") + table("users") });
  expect(several.config.setup.sql).toEqual(["my schema.sql"]);
  expect(several.config.stage.sql).toMatch(/'NEW' +-- status: a guess/);
  for (const said of [several.printed, several.text]) {
    expect(said).toMatch(/Took outbox for the outbox.\n.*It could also be audit_events\./);
    expect(said).toContain("No column looks like the aggregate");
  }
  expect((await draft({ "my schema.sql": table("users") })).printed).toContain("looks like an outbox: users.");
});

test("keeps odd names as text", async () => {
  const { config } = await draft({
    "my schema.sql": 'CREATE TABLE "outbox\nrelay: ${x}" (payload json, "a""\n${event.version}" int NOT NULL)',
  });
  expect(placeholdersIn(config.stage.sql).map(({ name }) => name)).toEqual(["event.payload"]);
});

test.each([
  [
    { "package.json": '{"scripts":{"start":"a","start:relay":"b"},"dependencies":{"amqplib":"1"}}' },
    ["npm", "run", "start:relay"],
    "AMQP_URL",
  ],
  [{ "package.json": '{"scripts":{"start:prod":"node dist/main"}}' }, ["node", "dist/main"], "KAFKA_BROKERS"],
  [{ "package.json": '{"scripts":{"start":"node a.js && b"}}' }, ["npm", "run", "start"], "KAFKA_BROKERS"],
  [{ "package.json": "{", "go.mod": "require github.com/twmb/franz-go" }, ["./relay"], "KAFKA_BROKERS"],
  [{ "pom.xml": "spring-boot-starter-amqp" }, ["sh", "-c", "exec java -jar target/*.jar"], "SPRING_RABBITMQ_ADDRESSES"],
  [{ "manage.py": "#", "requirements.txt": "pika" }, ["python3", "manage.py", "relay"], "AMQP_URL"],
])("guesses the relay from %o", async (files, command, variable) => {
  const { relay } = (await draft(files)).config;
  expect(relay.command).toEqual(command);
  expect(relay.env).toHaveProperty(variable);
});

test("takes the scripts that build and migrate for the setup, and no other", async () => {
  const scripts = { "migration:generate": "a", "migration:revert": "b", "migration:run": "c", build: "tsc" };
  const { setup } = (await draft({ "package.json": JSON.stringify({ scripts }) })).config;
  expect(setup).toMatchObject({
    build: ["npm", "run", "build"],
    command: ["npm", "run", "migration:run"],
    env: { DATABASE_URL: "${postgres.url}" },
  });
});

test("overwrites no file of the user's", async () => {
  const folder = folderWith({ "crashtest.yaml": "mine", "crashtest.schema.json": "mine" });
  await expect(init({ config: join(folder, "crashtest.yaml") })).rejects.toThrow("already exists");
  expect((await init({ config: join(folder, "other.yaml") })).join()).toContain("as it is");
  for (const name of ["crashtest.yaml", "crashtest.schema.json"]) {
    expect(readFileSync(join(folder, name), "utf8")).toBe("mine");
  }
});

test("writes nothing when the schema is wrong, and names the line", async () => {
  const folder = folderWith({ "s.sql": "-- tables\nCREATE TABLE outbox (\n  id int,\n  payload json,,\n);" });
  const config = join(folder, "c.yaml");
  await expect(init({ config, schema: [join(folder, "s.sql")] })).rejects.toThrow(/s.sql:4: syntax error/);
  await expect(init({ config: "schema.sql" })).rejects.toThrow("--schema schema.sql");
  expect(existsSync(config)).toBe(false);
});
