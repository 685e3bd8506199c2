// A team's own relay. It exits on any error, and leaves the rest to its supervisor.
import { setTimeout as sleep } from "node:timers/promises";
import amqp from "amqplib";
import pg from "pg";

const database = new pg.Client(process.env.DATABASE_URL);
await database.connect();
const broker = await amqp.connect(process.env.AMQP_URL);
broker.on("close", () => process.exit(1));
const channel = await broker.createConfirmChannel();

async function publish({ id, topic, key, body }) {
  channel.publish(topic, key, Buffer.from(body), { messageId: id, persistent: true });
  await channel.waitForConfirms();
}

const mark = ({ id }) => database.query("UPDATE outbox SET published_at = now() WHERE id = $1", [id]);

for (;;) {
  const { rows } = await database.query(
    "SELECT id, topic, key, payload::text AS body FROM outbox WHERE published_at IS NULL ORDER BY id LIMIT 10",
  );
  for (const row of rows) await publish(row).then(() => mark(row));
  if (rows.length === 0) await sleep(20);
}
