// A relay with the habits that its environment asks for. It exits on any error that it has no plan for.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";

const { DATABASE_URL, AMQP_URL, KAFKA_BROKERS, CA, MECHANISM, USER, PASSWORD, MISROUTE, PARK, LOCK_URL } = process.env;
const ca = CA && readFileSync(CA);

async function kafka() {
  const { Kafka, logLevel } = (await import("kafkajs")).default;
  const sasl = MECHANISM && { mechanism: MECHANISM, username: USER, password: PASSWORD };
  const options = { brokers: [KAFKA_BROKERS], ssl: ca ? { ca } : Boolean(process.env.SSL), sasl };
  const producer = new Kafka({ ...options, logLevel: logLevel.NOTHING, retry: { retries: 0 } }).producer();
  await producer.connect();
  return (topic, key, value) => producer.send({ topic, messages: [{ key, value }] });
}

async function rabbitmq() {
  const broker = await (await import("amqplib")).connect(AMQP_URL, { ca });
  const channel = await broker.on("close", () => process.exit(1)).createConfirmChannel();
  return (exchange, key, body) => {
    channel.publish(exchange, key, Buffer.from(body), { persistent: true });
    return channel.waitForConfirms();
  };
}

if (LOCK_URL && (await (await fetch(LOCK_URL)).text()) !== "1") throw new Error("another relay has had the lock");
const database = new pg.Client(DATABASE_URL);
await database.connect();
const publish = await (KAFKA_BROKERS ? kafka() : rabbitmq());

async function relay({ id, topic, key, body }) {
  try {
    if (PARK === "always") throw new Error("parked for no reason");
    await publish(MISROUTE ?? topic, key, body);
  } catch (error) {
    if (!PARK) throw error;
    if (PARK !== "broker") return database.query("UPDATE outbox SET dead = true WHERE id = $1", [id]);
    await publish("dead", key, body);
  }
  await database.query("UPDATE outbox SET sent = true WHERE id = $1", [id]);
}

for (;;) {
  const { rows } = await database.query("SELECT * FROM outbox WHERE NOT sent AND NOT dead ORDER BY id");
  for (const row of rows) await relay(row);
  if (rows.length === 0) await sleep(Number(process.env.POLL_MS ?? 20));
}
