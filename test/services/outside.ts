// A team's project, outside the checkout.
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";

export const page = readFileSync("docs/scenarios.md", "utf8");

/** The page's examples, each under the file name in its first line. */
export const examples = Object.fromEntries(
  [...page.matchAll(/```ts\n(.*?)```/gs)].map(([, text]) => [/^\/\/ (\S+\.ts)\n/.exec(text)[1], text]),
);

/** Makes a folder with a relay, its schema and its config, and these files. */
export function project(folder, files) {
  mkdirSync(folder, { recursive: true });
  cpSync("test/data/outside", folder, { recursive: true });
  for (const [name, text] of Object.entries(files)) {
    writeFileSync(join(folder, name), typeof text === "string" ? text : JSON.stringify(text));
  }
  return folder;
}

/** The environment of a user's shell, with nothing of the npm script, test run or CI step around us. */
export function shellEnv() {
  const ours = /^(npm_(config_local_prefix|package_|lifecycle_)|VITEST|GIT_|GITHUB_STEP_SUMMARY|NODE_ENV$|NODE_PATH$)/;
  return { ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !ours.test(name))), NO_COLOR: "1" };
}

/** Runs a command that must end with `status`, and gives its standard output. */
export async function sh(cwd, [program, ...args], status = 0) {
  const { code, stdout, stderr } = await new Promise((resolve) =>
    execFile(program, args, { cwd, env: shellEnv(), timeout: 300_000 }, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    ),
  );
  expect(code, `${program} ${args.join(" ")}\n${stdout}${stderr}`).toBe(status);
  return stdout;
}

export const resultsIn = (folder) => JSON.parse(readFileSync(join(folder, "reports/results.json"), "utf8"));
