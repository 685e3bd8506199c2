// Answers each line at once, and commits afterwards. It forgets the line whose number is FORGETS.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";

const client = new pg.Client(process.env.DATABASE_URL);
await client.connect();
let lines = 0;
for await (const line of createInterface({ input: process.stdin })) {
  console.log("staged");
  if (++lines === Number(process.env.FORGETS)) continue;
  await sleep(200);
  await client.query("BEGIN");
  for (const { aggregate, payload } of JSON.parse(line).events)
    await client.query("INSERT INTO outbox (topic, key, payload) VALUES ('orders', $1, $2)", [aggregate, payload]);
  await client.query("COMMIT");
}
