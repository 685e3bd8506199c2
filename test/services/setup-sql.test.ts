import { randomUUID } from "node:crypto";
import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import pg from "pg";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { runScript } from "../../harness/adapters/postgres/script.js";
import { init } from "../../harness/cli/init.js";
import { loadConfig } from "../../harness/config/file.js";
import { UsageError } from "../../harness/model/errors.js";
import { fill } from "../../harness/model/placeholders.js";
import { chooseProvider } from "../../harness/providers/choose.js";
import type { Provider } from "../../harness/providers/provider.js";
import type { DatabaseServer } from "../../harness/providers/server.js";
import { folderWith } from "../unit/config/folder.js";
import { start } from "./servers.js";

const SCHEMAS = resolve("test/data/schemas");
let provider: Provider;
let server: DatabaseServer;
let admin: pg.Client;
let databases = 0;

async function connect(database) {
  const client = new pg.Client({ ...server.address, ...server.credentials, database });
  await client.connect();
  return client;
}

beforeAll(async () => {
  provider = await chooseProvider({ progress: console.log });
  server = await start.postgres(provider);
  admin = await connect("postgres");
});

afterAll(async () => {
  await admin?.end();
  await provider?.close();
});

async function freshDatabase() {
  const name = `setup_${databases++}`;
  await admin.query(`CREATE DATABASE ${name}`);
  const client = await connect(name);
  onTestFinished(() => client.end());
  return client;
}

const run = (client, sql) => runScript(client, join(folderWith({ "s.sql": sql }), "s.sql"));
const rows = async (client, text) => (await client.query({ text, rowMode: "array" })).rows;

test("runs what cannot share a transaction from one file", async () => {
  const client = await freshDatabase();
  await run(
    client,
    `CREATE TABLE t (a int); CREATE INDEX CONCURRENTLY i ON t (a);
     SELECT pg_create_logical_replication_slot('made_by_setup', 'pgoutput')`,
  );
  expect(await rows(client, "SELECT to_regclass('i')::text, slot_name FROM pg_replication_slots")).toEqual([
    ["i", "made_by_setup"],
  ]);
});

// The sample is the output of `pg_dump --clean`, with data, owners and grants.
test("restores a dump twice on one server, and leaves the session fit for the next file", async () => {
  for (const client of [await freshDatabase(), await freshDatabase()]) {
    await runScript(client, join(SCHEMAS, "pg-dump.sql"));
    expect(await rows(client, "SELECT * FROM shop.tenants ORDER BY id")).toEqual([
      [1, "café; it's\n\\."],
      [2, null],
    ]);
    expect(
      await rows(client, "SELECT shop.backlog(), has_table_privilege('Relay User', 'shop.outbox', 'UPDATE')"),
    ).toEqual([["0", true]]);
    await run(client, "CREATE TABLE next ()");
    expect(await rows(client, "SELECT schemaname FROM pg_tables WHERE tablename = 'next'")).toEqual([["public"]]);
  }
});

test("gets past roles and settings inside a transaction, each time", async () => {
  const sql = `DROP ROLE IF EXISTS app; BEGIN; SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; SET of_a_later_version = 0;
    CREATE USER app; CREATE TABLE t (); GRANT ALL ON t TO app, absent_1, absent_2; COMMIT;`;
  for (const client of [await freshDatabase(), await freshDatabase()]) {
    await run(client, sql);
    expect(await rows(client, "SELECT has_table_privilege('absent_2', 't', 'INSERT')")).toEqual([[true]]);
  }
});

test("names the file, the line and Postgres's reason", async () => {
  const client = await freshDatabase();
  for (const [sql, message] of [
    ["-- a\nSELECT '😀😀😀😀😀😀',\nnope;", /s.sql:3: column "nope" does not exist/],
    ["BEGIN;\nCREATE TABLE t (a int);\n\nCOPY t FROM stdin;\n1\nx\n\\.\nCOMMIT;", /s.sql:4: invalid input.*line 2/s],
    ["COPY absent FROM stdin;\n1\n\\.", /s.sql:1: relation "absent" does not exist/],
    ["SELECT 1;\nBEGIN;\nCREATE TABLE t ();", /s.sql:2: .*never committed/],
    ["SELECT 1;\nSELECT 'open;\nSELECT 2;", /s.sql:2: unterminated quoted string/],
    ["SELECT 1;\n/* open\nCREATE TABLE t ();", /s.sql:2: unterminated \/\* comment/],
    ["DROP TABLE absent;", /s.sql:1: table "absent" does not exist/],
    ["CREATE EXTENSION absent;", /services.postgres.image/],
  ]) {
    const error = await run(client, sql).catch((error) => error);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toMatch(message);
  }
  expect(await rows(client, "SELECT to_regclass('t')")).toEqual([[null]]);
});

test.each(readdirSync(SCHEMAS))("the stage.sql that init drafts from %s stages events", async (name) => {
  const file = join(folderWith({}), "crashtest.yaml");
  await init({ config: file, schema: [join(SCHEMAS, name)] });
  const { config, folder } = await loadConfig(file);
  const client = await freshDatabase();
  await runScript(client, resolve(folder, config.setup.sql[0]));
  const [a, b] = config.stage.aggregateType === "integer" ? ["1", "2"] : [randomUUID(), randomUUID()];
  const table = [...config.stage.sql.matchAll(/INSERT INTO (\S+)/g)].at(-1)[1];
  for (const [aggregate, version] of [
    [a, "1"],
    [a, "2"],
    [b, "1"],
  ]) {
    const id = randomUUID();
    const values = {
      "event.id": id,
      "event.aggregate": aggregate,
      "event.version": version,
      "event.payload": JSON.stringify({ id, note: 'it\'s "quoted"' }),
    };
    await client.query(fill(config.stage.sql, values, pg.escapeLiteral));
    const stored = await rows(client, `SELECT t::text FROM ${table} t`);
    const spellings = [id, Buffer.from(id).toString("hex")];
    expect(stored.filter(([row]) => spellings.some((one) => row.includes(one)))).toHaveLength(1);
  }
});
