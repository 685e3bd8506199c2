// Stages the event in its arguments with one statement, outside any BEGIN.
import pg from "pg";

const client = new pg.Client(process.env.DATABASE_URL);
await client.connect();
await client.query("INSERT INTO outbox (topic, key, payload) VALUES ('orders', $1, $2)", process.argv.slice(2));
await client.end();
