// SIGKILLs the command at seeded moments of its life, and checks that nothing is left and that it still works.
// Usage: kill-harness.mjs [--kills N] [--seed N] [COMMAND…]. Linux only.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import fc from "fast-check";
import { waitFor } from "../../dist/harness/system/wait.js";

const options = { kills: { type: "string", default: "50" }, seed: { type: "string", default: "1" } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });

const root = mkdtempSync(join(tmpdir(), "kill test "));
const [temporary, cache] = [join(root, "tmp"), join(root, "cache")];
chmodSync(root, 0o755);
mkdirSync(temporary);
const main = fileURLToPath(new URL("../../dist/harness/cli/main.js", import.meta.url));
const scenarios = ["crash-mid-batch/kafka", "crash-mid-batch/rabbitmq", "three-relays/rabbitmq"];
const invocation = [process.execPath, main, "run", ...scenarios, "--provider", "local"];
const [program, ...args] = positionals.length > 0 ? positionals : invocation;
const env = { ...process.env, TMPDIR: temporary, OUTBOX_CRASHTEST_CACHE: cache };

/** A killed invocation leaves its half-written reports for the next. */
function start(output, project = "project") {
  const cwd = join(root, project);
  mkdirSync(cwd, { recursive: true });
  return spawn(program, args, { cwd, env, stdio: ["ignore", output, output] });
}
async function timedRun(project) {
  const begun = performance.now();
  assert.deepEqual(await once(start("inherit", project), "exit"), [0, null]);
  return performance.now() - begun;
}

/** Told by paths alone, so that it shares no blind spot with the reaper. */
function isOurs(pid) {
  try {
    const texts = ["cmdline", "environ"].map((file) => readFileSync(`/proc/${pid}/${file}`, "utf8"));
    return [readlinkSync(`/proc/${pid}/cwd`), ...texts].some((text) => text.includes(root));
  } catch {
    return false;
  }
}
const segments = () =>
  readFileSync("/proc/sysvipc/shm", "utf8").match(/^ *-?\d+ +\d+(?= +\d+ +\d+ +\d+ +\d+ +0 )/gm) ?? [];
const sharedMemory = () => [...readdirSync("/dev/shm"), ...segments()];
const memoryBefore = new Set(sharedMemory());
function assertNothingLeft() {
  const left = [
    ...readdirSync("/proc").filter((name) => /^\d+$/.test(name) && isOurs(name)),
    ...readdirSync(temporary),
    ...(existsSync(cache) ? readdirSync(cache).filter((name) => name.includes("partial")) : []),
    ...sharedMemory().filter((name) => !memoryBefore.has(name)),
  ];
  assert.equal(left.join(", "), "");
  return true;
}

let slowest = 0;
async function killWithin(ms, moments) {
  for (const moment of moments) {
    const harness = start("ignore");
    const exited = once(harness, "exit");
    await delay((moment / 1000) * ms);
    harness.kill("SIGKILL");
    await exited;
    const killed = performance.now();
    await waitFor("nothing to be left", 10_000, assertNothingLeft, { everyMs: 50 });
    slowest = Math.max(slowest, performance.now() - killed);
  }
}

try {
  const moments = fc.sample(fc.noBias(fc.nat(1000)), { seed: Number(values.seed), numRuns: Number(values.kills) });
  console.log("two invocations at once, from a cold cache");
  const [coldMs] = await Promise.all([timedRun(), timedRun("another project")]);
  const warmMs = await timedRun();

  const whileFetching = moments.splice(0, Math.ceil(moments.length / 5));
  console.log(`${whileFetching.length} kills within ${Math.round(coldMs / 2)} ms, starting from a cold cache`);
  rmSync(cache, { recursive: true });
  await killWithin(coldMs / 2, whileFetching);
  await timedRun();

  console.log(`${moments.length} kills within ${Math.round(warmMs)} ms`);
  await killWithin(warmMs, moments);
  await timedRun();
  console.log(`passed: the slowest clean-up took ${Math.round(slowest)} ms`);
} finally {
  rmSync(root, { recursive: true, force: true });
}
