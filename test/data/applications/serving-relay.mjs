// One process that both stages over HTTP and relays.
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import pg from "pg";

const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });
pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
createServer(async (request, response) => {
  const values = [request.url.slice(1), await text(request)];
  await pool.query("INSERT INTO outbox (topic, key, payload) VALUES ('orders', $1, $2)", values).then(
    () => response.writeHead(201).end(),
    () => response.writeHead(500).end(),
  );
}).listen(process.env.PORT, "127.0.0.1");
await import("../../../dist/fixtures/relays/polling/relay.js");
