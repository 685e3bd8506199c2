// Stages each line's events in one transaction. It is slow to start, as a JVM is.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";

await sleep(Number(process.env.START_MS ?? 0));
const client = new pg.Client(process.env.DATABASE_URL);
await client.connect();
for await (const line of createInterface({ input: process.stdin })) {
  await client.query("BEGIN");
  for (const { aggregate, payload } of JSON.parse(line).events)
    await client.query("INSERT INTO outbox (topic, key, payload) VALUES ('orders', $1, $2)", [aggregate, payload]);
  await client.query("COMMIT");
  console.log("staged");
}
