import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { beforeEach, expect, test, vi } from "vitest";
import { cached, cacheFolder, isCached } from "../../harness/system/cache.js";
import { mavenJars } from "../../harness/system/maven.js";
import { packagePath } from "../../harness/system/package.js";
import { freePort } from "../../harness/system/ports.js";
import { scratchFolder } from "../../harness/system/scratch.js";

beforeEach(async () => {
  const { path, remove } = await scratchFolder("cache");
  vi.stubEnv("OUTBOX_CRASHTEST_CACHE", join(path, "a b"));
  return () => {
    vi.unstubAllEnvs();
    return remove();
  };
});

const invocation = (module, script) =>
  spawn(process.execPath, [
    "--input-type=module",
    "-e",
    `const system = await import(process.argv[1]); ${script}`,
    packagePath("dist/harness/system", module),
  ]);
const write = (content) => (folder) => writeFile(join(folder, "file"), content);
const read = (folder) => readFileSync(join(folder, "file"), "utf8");

test("an entry asked for twice at once is filled once", async () => {
  const fill = vi.fn(write("whole"));
  const entries = await Promise.all([cached("entry", fill), cached("entry", fill)]);
  expect(entries.map(read)).toEqual(["whole", "whole"]);
  expect(fill).toHaveBeenCalledTimes(1);
  expect(readdirSync(cacheFolder())).toEqual(["entry"]);
});

test("a fill that fails leaves nothing", async () => {
  const fill = (folder) => write("half")(folder).then(() => Promise.reject(new Error("cut off")));
  await expect(cached("entry", fill)).rejects.toThrow("cut off");
  expect(readdirSync(cacheFolder())).toEqual([]);
});

test("a fill that is killed leaves no entry, and its lock lapses", async () => {
  const filler = invocation(
    "cache.js",
    'await system.cached("entry", () => new Promise(() => { console.log(1); setInterval(() => {}, 1000); }))',
  );
  await once(filler.stdout, "data");
  filler.kill("SIGKILL");
  expect(isCached("entry")).toBe(false);
  expect(read(await cached("entry", write("whole")))).toBe("whole");
  expect(readdirSync(cacheFolder())).toEqual(["entry"]);
});

test("without Maven, the error says what to install", async () => {
  vi.stubEnv("PATH", "");
  await expect(mavenJars("some", ["a:b:1"], () => {})).rejects.toThrow(/apt install maven/);
  await expect(mavenJars("some", ["a:b"], () => {})).rejects.toThrow(/not a Maven group:artifact:version/);
});

test("no port is handed out twice, in one invocation or in two", async () => {
  const ours = await Promise.all(Array.from({ length: 3000 }, freePort));
  const other = invocation(
    "ports.js",
    "console.log(JSON.stringify(await Promise.all(Array.from({ length: 3000 }, system.freePort))))",
  );
  const theirs = JSON.parse(await text(other.stdout));
  expect(new Set([...ours, ...theirs]).size).toBe(6000);
});
