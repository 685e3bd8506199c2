// Makes each order's id itself, and stores its events in base64.
import { randomBytes } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import pg from "pg";

async function stage(topic, order, request) {
  const client = new pg.Client(process.env.DATABASE_URL).on("error", () => {});
  const body = JSON.stringify({ data: Buffer.from(await text(request)).toString("base64") });
  await client.connect();
  await client.query("BEGIN");
  await client.query("INSERT INTO outbox (topic, key, body) VALUES ($1, $2, $3)", [topic, order, body]);
  await client.query("COMMIT").finally(() => client.end());
}

createServer((request, response) => {
  const known = /^\/orders\/(ord_\w+)\/pay$/.exec(request.url)?.[1];
  const order = known ?? `ord_${randomBytes(4).toString("hex")}`;
  stage(known ? "payments" : "orders", order, request).then(
    () => response.setHeader("location", `/orders/${order}`).end(JSON.stringify({ order: { id: order } })),
    () => response.writeHead(500).end(),
  );
}).listen(Number(process.env.PORT), "127.0.0.1");
