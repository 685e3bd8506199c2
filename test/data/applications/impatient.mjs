// Stages one event, and gives up on a COMMIT that takes long.
import pg from "pg";

const client = new pg.Client(process.env.DATABASE_URL);
await client.connect();
await client.query("BEGIN");
await client.query("INSERT INTO outbox (topic, key, payload) VALUES ('orders', $1, $2)", process.argv.slice(2));
await client.query({ text: "COMMIT", query_timeout: 200 }).catch(() => process.exit(1));
await client.end();
