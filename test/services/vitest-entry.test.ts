import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import * as api from "../../harness/index.js";
import { chooseProvider } from "../../harness/providers/choose.js";
import { DAEMON_VARIABLE, linkToDaemon } from "../../harness/providers/daemon-link.js";
import { servicesDown } from "../../harness/providers/standing.js";
import { waitFor } from "../../harness/system/wait.js";
import * as entry from "../../harness/vitest.js";
import { examples, page, project, resultsIn, sh, shellEnv } from "./outside.js";
import { answers } from "./provider-contract.js";
import { sandbox } from "./provider-sandbox.js";
import { start } from "./servers.js";

const { folder, leftovers } = sandbox();
const VITEST = resolve("node_modules/vitest/vitest.mjs");
const CLI = resolve("dist/harness/cli/main.js");
const isProject = (name) => name.startsWith("project");
const nothingIsLeft = () => waitFor("the services to end", 30_000, () => leftovers().every(isProject));

/** As after `npm install ../outbox-crashtest`, which links the folder. */
function linked(name, files) {
  const cwd = project(join(folder, name), { "package.json": { type: "module" }, ...files });
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(resolve("."), join(cwd, "node_modules/outbox-crashtest"));
  for (const name of ["vitest", "pg", "amqplib"])
    symlinkSync(resolve("node_modules", name), join(cwd, "node_modules", name));
  return cwd;
}

test("the page names everything that the two entries export", () => {
  const names = [...Object.keys(api), ...Object.keys(entry)];
  expect(names.filter((name) => !new RegExp(`\`${name}[\`(]|\\b${name}\\(`).test(page))).toEqual([]);
});

test("the page's examples pass, with two test files on shared services", async () => {
  const files = ["killed-before-mark.ts", "late-commit.ts", "random-kills.ts"];
  const others = ["vitest.config.ts", "outbox.test.ts", "services.setup.ts", "crashtest.config.ts"];
  // The package's own test runs the config, and the last test here the setup file.
  expect(Object.keys(examples).sort()).toEqual([...files, ...others].sort());
  const cwd = linked("project", {
    ...examples,
    "all.ts": `${files.map((file, n) => `import s${n} from "./${file}";`).join("")} export default [s0, s1, s2];`,
    "files.test.ts": `
      import { expectScenario } from "outbox-crashtest/vitest";
      import { expect, test } from "vitest";
      test("files", async () => {
        expect(process.env.${DAEMON_VARIABLE}).toContain("daemon");
        expect((await expectScenario("all.ts")).runs).toHaveLength(3);
      });`,
  });
  expect(await sh(cwd, ["node", VITEST, "run", "--maxWorkers", "2"])).toMatch(/Tests +3 passed/);
  expect(readdirSync(join(cwd, "reports"))).toHaveLength(3);
  await nothingIsLeft();
});

test("a failure explains the violation, and its replay fails until the relay is fixed", async () => {
  const cwd = linked("project-broken", {});
  const sound = readFileSync(join(cwd, "relay.mjs"), "utf8");
  writeFileSync(
    join(cwd, "relay.mjs"),
    sound.replace("publish(row).then(() => mark(row))", "mark(row).then(() => publish(row))"),
  );
  const killed = api.scenario({
    name: "killed-before-publish",
    claim: "A relay killed before a publish loses nothing.",
    config: join(cwd, "crashtest.yaml"),
    timing: { recoveryMs: 1000 },
    actions: [api.stage({ events: 1 }), api.runUntil("a", api.before({ publish: 1 })), api.kill("a")],
  });
  const error = await entry.expectScenario(killed, { out: join(cwd, "failed") }).catch((error) => error);
  expect(error).toBeInstanceOf(entry.VerdictError);
  expect(error.results.verdict).toBe("fail");
  expect(error.message).toMatch(/no-loss: agg-1 v1 .*lost/);
  const [, replay] = /Replay: npx outbox-crashtest replay '(.*)'/.exec(error.message);
  await sh(cwd, ["node", CLI, "replay", replay], 1);
  expect(resultsIn(cwd).runs[0].violations).toMatchObject([{ guarantee: "no-loss" }]);
  writeFileSync(join(cwd, "relay.mjs"), sound);
  expect((await entry.expectReplay(replay, { out: join(cwd, "fixed") })).verdict).toBe("pass");
});

test("a wrong option is refused, and a signal stops the work", async () => {
  await expect(entry.expectCheck("crashtest.yaml", { only: ["probe"] })).rejects.toThrow(/"probes"/);
  await expect(entry.expectScenario("rollback", { sead: 2 })).rejects.toThrow(/sead/);
  const options = { out: join(folder, "project-stopped"), signal: AbortSignal.abort(new Error("timed out")) };
  await expect(entry.expectScenario("rollback", options)).rejects.toThrow("timed out");
});

test("shared services are lent in turns, are not the standing ones, and end when their owner is killed", async () => {
  const cwd = linked("project-killed", examples);
  const script = `
    const { createJiti } = await import(${JSON.stringify(resolve("node_modules/jiti/lib/jiti.mjs"))});
    await (await createJiti(process.cwd(), { fsCache: false }).import("./services.setup.ts", { default: true }))();
    process.stdout.write(process.env.${DAEMON_VARIABLE});`;
  const owner = spawn("node", ["--input-type=module", "-e", script], {
    cwd,
    env: shellEnv(),
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void owner.kill());
  vi.stubEnv(DAEMON_VARIABLE, String(await Promise.race([once(owner.stdout, "data"), once(owner, "exit")])));
  expect(await linkToDaemon()).toBeUndefined();
  expect(await servicesDown()).toBe(false);

  const borrow = () => chooseProvider({ progress() {} });
  const first = await borrow();
  const served = vi.fn((provider) => provider);
  const waiting = borrow().then(served);
  const { address } = await start.kafka(first);
  expect(served).not.toHaveBeenCalled();
  await first.close();
  const second = await waiting;
  expect((await start.kafka(second)).address).toEqual(address);

  owner.kill("SIGKILL");
  await nothingIsLeft();
  expect(await answers(address)).toBe(false);
  await second.close();
});
