import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { riskyDotenvs, serversIn } from "../../../harness/launch/dotenv.js";
import { Isolation } from "../../../harness/launch/isolation.js";
import { networkSchema } from "../../../harness/model/config-network.js";
import { folderWith } from "../config/folder.js";

const SERVER = "DATABASE_URL=postgres://localhost/mine\n";
const subjectIn = (folder, network = {}) => ({ folder, config: { network: networkSchema.parse(network) } });

test.each([
  "A=postgres://u:p@db/x",
  'export A="jdbc:postgresql://db/x" # mine',
  "A=one:9092,two:9092",
  "A=host=db dbname=x",
  "A=postgresql:///mine",
  "PGHOST=/tmp",
  "DB_HOST=db",
  "KAFKA_BROKERS=kafka",
])("%s names a server", (line) => expect(serversIn(`${line}\n`)).toHaveLength(1));

test.each(["# A=postgres://db/x", "LOG_LEVEL=debug", "DB_HOST=", "AT=12:30", "A=sqlite:///x.db", "PORT=3000"])(
  "%s names none",
  (line) => expect(serversIn(`${line}\n`)).toEqual([]),
);

test("files count above the config's folder and beside the command, however they were saved", async () => {
  const root = folderWith({ ".env": Buffer.from(`\ufeff# mine\r\n${SERVER}`, "utf16le"), ".env.example": SERVER });
  for (const folder of ["test/.env", "app"]) mkdirSync(join(root, folder), { recursive: true });
  for (const file of ["app/.env.local", "app/relay.js"]) writeFileSync(join(root, file), SERVER);
  const found = async (network) =>
    riskyDotenvs(subjectIn(join(root, "test"), network), { command: ["sh", "-c", "node ../app/relay.js"], env: {} });
  const variables = ["DATABASE_URL"];
  expect(await found()).toEqual([
    { file: "../.env", variables },
    { file: "../app/.env.local", variables },
  ]);
  expect(await found({ acknowledge: ["../.env", "../app/.env.local"] })).toEqual([]);
});

test("an image, and a system with no namespaces, are refused with the reason", async () => {
  const subject = subjectIn(folderWith({ ".env": SERVER }));
  const enclose = (spec) => Isolation.of({}, subject, { ...spec, env: {} }).enclose("relay a");
  await expect(enclose({ image: "relay" })).rejects.toThrow(/relay a was not started.*host's network.*DATABASE_URL/s);
  vi.spyOn(process, "platform", "get").mockReturnValueOnce("darwin");
  await expect(enclose({ command: ["node"] })).rejects.toThrow(/only Linux.*acknowledge: \[".env"\]/s);
});

test.each(["localhost", "redis://localhost:6379", "localhost:70000"])("network.allow refuses %s", (address) => {
  expect(networkSchema.safeParse({ allow: [address] }).error?.message).toContain("HOST:PORT");
});
