// It does not deduplicate, and it takes a second over a redelivery.
import { setTimeout as sleep } from "node:timers/promises";
import amqp from "amqplib";
import pg from "pg";

const client = new pg.Client(process.env.DATABASE_URL);
await client.connect();
await client.query("CREATE TABLE IF NOT EXISTS effects (body text)");
const channel = await (await amqp.connect(process.env.AMQP_URL)).createChannel();
await channel.assertQueue("slow");
await channel.bindQueue("slow", "orders", "#");
await channel.consume("slow", async (message) => {
  if (message.fields.redelivered) await sleep(1000);
  await client.query("INSERT INTO effects VALUES ($1)", [message.content.toString()]);
  channel.ack(message);
});
