import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";

function lint(file, text) {
  const root = mkdtempSync(join(tmpdir(), "names-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const folder of ["adapters/postgres", "adapters/kafka", "adapters/nats", "adapters/toxiproxy", dirname(file)]) {
    mkdirSync(join(root, folder), { recursive: true });
  }
  writeFileSync(join(root, file), `\n${text}\n`);
  return spawnSync(process.execPath, [".ci/product-names.mjs", root], { encoding: "utf8" });
}

test.each([
  ["// As in PostgreSQL.", 'names a product ("Postgre'],
  ['const view = "pg_locks";', 'names a product ("pg_")'],
  ["const onKAFKA = true;", 'names a product ("KAFKA")'],
  ["class RabbitQueue {}", 'names a product ("Rabbit")'],
  ["const url = `amqp://`;", 'names a product ("amqp")'],
  ['import { wire } from "../adapters/nats/wire.js";', "reaches into adapters/nats/"],
])("%s is refused outside adapters/", (text, fault) => {
  const { status, stderr } = lint("report/page/a.tsx", text);
  expect(stderr).toContain(`report/page/a.tsx:2: ${fault}`);
  expect(status).toBe(1);
  expect(lint("adapters/a.ts", text).status).toBe(0);
});

test("the registry and Toxiproxy may be imported", () => {
  expect(lint("cli/a.ts", 'import "../adapters/registry.js"; import "../adapters/toxiproxy/proxy.js";').status).toBe(0);
});
