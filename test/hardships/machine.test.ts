// The command on a machine that is short of disk, and for a user who is not root. Setting those up takes root on Linux.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { cacheFolder } from "../../harness/system/cache.js";
import { packagePath } from "../../harness/system/package.js";
import { waitFor } from "../../harness/system/wait.js";

const NOBODY = { uid: 65534, gid: 65534 };
const MAIN = "dist/harness/cli/main.js";

function folder() {
  const path = mkdtempSync(join(tmpdir(), "a hard place "));
  chmodSync(path, 0o755);
  onTestFinished(() => rmSync(path, { recursive: true }));
  return path;
}

function disk(size) {
  const path = folder();
  execFileSync("mount", ["-t", "tmpfs", "-o", `size=${size}`, "tmpfs", path]);
  onTestFinished(() => void execFileSync("umount", ["--lazy", path]));
  const fill = () => {
    const write = () => {
      for (;;) writeFileSync(join(path, "filler"), Buffer.alloc(2 ** 24), { flag: "a" });
    };
    expect(write).toThrow(/ENOSPC/);
  };
  return { path, fill };
}

function start(args, options) {
  const child = spawn(process.execPath, [MAIN, ...args, "--provider", "local"], { cwd: packagePath(), ...options });
  onTestFinished(() => void child.kill());
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  return {
    printed: (pattern) => waitFor(`the output to match ${pattern}`, 300_000, () => pattern.test(output)),
    ended: once(child, "close").then(([status]) => ({ status, output })),
  };
}

test.each(["kafka", "rabbitmq"])(
  "a disk that fills up under a check on %s gives exit 3 and no finding",
  async (broker) => {
    const [{ path, fill }, out] = [disk("1500m"), folder()];
    const env = { ...process.env, TMPDIR: path };
    const { printed, ended } = start(["check", `fixtures/relays/polling/${broker}.yaml`, "--out", out], { env });
    await printed(/Baseline/);
    fill();
    expect(await ended).toMatchObject({
      status: 3,
      output: expect.stringMatching(/is full|No space left|disk resource/i),
    });
    const { runs, ...results } = JSON.parse(readFileSync(join(out, "results.json"), "utf8"));
    expect(results).toMatchObject({ verdict: "inconclusive", partial: true, findings: [] });
    expect(runs.flatMap(({ violations }) => violations)).toEqual([]);
    expect(readdirSync(path)).toEqual(["filler"]);
  },
);

test("so does a disk with no room for the report", async () => {
  const { path, fill } = disk("1m");
  const { printed, ended } = start(["run", "rollback/rabbitmq", "--out", join(path, "reports")], {});
  await printed(/Seed/);
  fill();
  expect(await ended).toMatchObject({ status: 3, output: expect.stringMatching(/No space left/i) });
});

test("a user who is not root runs it from a path with spaces, with the cache that the tests above filled", async () => {
  const home = folder();
  const [copy, cache, temporary] = ["the harness", "my cache", "temporary files"].map((name) => join(home, name));
  for (const part of ["dist", "fixtures/relays", "scenarios", "node_modules", "package.json"])
    cpSync(packagePath(part), join(copy, part), { recursive: true, verbatimSymlinks: true });
  // The container tests keep a Docker engine's data there, which has device files.
  const filter = (path) => path !== join(cacheFolder(), "test-engine");
  cpSync(cacheFolder(), cache, { recursive: true, verbatimSymlinks: true, filter });
  mkdirSync(temporary);
  execFileSync("chown", ["-hR", `${NOBODY.uid}:${NOBODY.gid}`, home]);
  const env = { PATH: process.env.PATH, HOME: home, TMPDIR: temporary, OUTBOX_CRASHTEST_CACHE: cache };
  for (const broker of ["kafka", "rabbitmq"]) {
    const args = ["check", `fixtures/relays/polling/${broker}.yaml`, "--only", "search", "--runs", "5"];
    const { ended } = start(args, { cwd: copy, env, ...NOBODY });
    expect(await ended).toMatchObject({ status: 0, output: expect.stringContaining("PASS") });
  }
  expect(readdirSync(temporary)).toEqual([]);
});
