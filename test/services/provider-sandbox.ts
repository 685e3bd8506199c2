import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdtempSync, readdirSync, readFileSync, readlinkSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, vi } from "vitest";
import { packagePath } from "../../harness/system/package.js";

/** Gives a test file a temporary folder of its own, with a space in its name, and so its own standing services. */
export function sandbox() {
  const folder = mkdtempSync(join(tmpdir(), "a b"));
  chmodSync(folder, 0o755);
  vi.stubEnv("TMPDIR", folder);
  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  const worksHere = (pid) => {
    try {
      return readlinkSync(`/proc/${pid}/cwd`).startsWith(folder) && readFileSync(`/proc/${pid}/cmdline`, "utf8");
    } catch {
      return false;
    }
  };
  /** The files in the folder, and the processes that work in it. */
  const leftovers = () => [...readdirSync(folder), ...readdirSync("/proc").flatMap((pid) => worksHere(pid) || [])];
  return { folder, leftovers };
}

/** Runs a script in another process, where `start(name)` starts a service as a harness would, and waits for its last line. */
export async function harnessRunning(name, script) {
  const code = `
    const { chooseProvider } = await import(process.argv[1]);
    const provider = await chooseProvider({ provider: process.argv[2], progress() {} });
    const { RECIPES } = await import(process.argv[3]);
    const start = (name) => provider.start(RECIPES.find((recipe) => recipe.name === name), {});
    ${script};
    process.stdout.write("up");`;
  const registry = packagePath("dist/harness/adapters/registry.js");
  const args = ["--input-type=module", "-e", code, packagePath("dist/harness/providers/choose.js"), name, registry];
  const harness = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
  onTestFinished(() => void harness.kill());
  expect(String(await Promise.race([once(harness.stdout, "data"), once(harness, "exit")]))).toBe("up");
  return harness;
}
