import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { packagePath } from "../../harness/system/package.js";
import { spawnTree } from "../../harness/system/process.js";
import { parsePs, processTable } from "../../harness/system/process-table.js";
import { membersOf } from "../../harness/system/tree.js";
import { waitFor } from "../../harness/system/wait.js";

const runs = (pid) => processTable.rows().some((row) => row.pid === pid);

function start(command, options = {}) {
  const tree = spawnTree({ command, cwd: "/", env: { PATH: process.env.PATH }, ...options });
  onTestFinished(tree.kill);
  return tree;
}

/** Prints the pids of a child in its group, one in a session of its own with no environment, and a daemon. */
const FAMILY = `
  const { spawn, execFileSync } = require("node:child_process");
  const plain = spawn("/bin/sleep", ["600"], { stdio: "inherit" });
  const apart = spawn("/bin/sleep", ["600"], { detached: true, env: {} });
  const orphan = 'const c = child_process.spawn("/bin/sleep", ["600"], { detached: true, stdio: "ignore" }); c.unref(); c.pid';
  console.log(JSON.stringify([process.pid, plain.pid, apart.pid, +execFileSync(process.execPath, ["-p", orphan])]));`;

async function family() {
  const tree = start([process.execPath, "-e", FAMILY]);
  return { tree, pids: await waitFor("the pids", 20_000, () => JSON.parse(tree.tail())) };
}

test("kill ends the whole tree and no other", async () => {
  const [{ tree, pids }, bystander] = await Promise.all([family(), family()]);
  expect(pids.filter(runs)).toHaveLength(4);
  await Promise.all([tree.kill(), tree.kill()]);
  expect(pids.filter(runs)).toEqual([]);
  expect(await tree.exited).toEqual({ code: null, signal: "SIGKILL" });
  expect(bystander.pids.filter(runs)).toHaveLength(4);
});

test("a signal reaches the whole tree, and waits while the tree is stopped", async () => {
  const { tree, pids } = await family();
  tree.signal("SIGSTOP");
  const states = () => start(["ps", "-o", "state=", "-p", pids.join()]);
  await waitFor("all to stop", 10_000, async () => {
    const ps = states();
    await ps.exited;
    return ps.tail().match(/T/g)?.length === 4;
  });
  tree.signal("SIGCONT");
  tree.signal("SIGTERM");
  await waitFor("all to end", 10_000, () => !pids.some(runs));
});

test("a supervisor does not live to see its child killed", async () => {
  for (let round = 0; round < 20; round++) {
    const tree = start(["sh", "-c", "while :; do sh -c 'echo up; exec sleep 600'; echo restarted; done"]);
    await waitFor("the child", 10_000, tree.tail, { everyMs: 1 });
    await tree.kill();
    expect(tree.tail()).toBe("up\n");
  }
});

test("the root's exit is reported with its output while a child holds the pipes, and kill still works", async () => {
  const tree = start(["sh", "-c", "sleep 600 & echo $!; exit 3"]);
  expect(await tree.exited).toEqual({ code: 3, signal: null });
  const child = Number(tree.tail());
  expect(runs(child)).toBe(true);
  await tree.kill();
  expect(runs(child)).toBe(false);
});

test("a flood is passed on whole, and only its last lines are kept, each from its start", async () => {
  let length = 0;
  const onOutput = (text) => (length += text.length);
  const tree = start(["sh", "-c", "head -c 20000000 /dev/zero; echo; printf end"], { onOutput });
  await tree.exited;
  expect(length).toBe(20_000_004);
  expect(tree.tail()).toMatch(/^\0{4095}…\nend$/);
  const lines = start(["seq", "100000", "200000"]);
  await lines.exited;
  expect(lines.tail()).toMatch(/^(199\d{3}\n|198\d{3}\n){1169}200000\n$/);
});

test("input reaches the root, which has only the environment given", async () => {
  const tree = start(["/bin/sh", "-c", 'read word; echo "$word $GIVEN $HOME"'], { stdin: true, env: { GIVEN: "b" } });
  tree.stdin.write("a\n");
  await tree.exited;
  expect(tree.tail()).toBe("a b \n");
});

test.each([[["no-such-program"]], [[]], [["a\0b"]]])("a command %j that cannot start is an exit", async (command) => {
  expect((await start(command).exited).error).toBeInstanceOf(Error);
});

test("a younger process with the root's pid is a stranger", () => {
  const { pid } = start(["sleep", "600"]);
  const { started } = processTable.rows().find((row) => row.pid === pid);
  expect(membersOf({ tag: "no such tag", root: { pid, started } })).toHaveLength(1);
  expect(membersOf({ tag: "no such tag", root: { pid, started: started - 5 } })).toEqual([]);
});

test("the table of macOS is read from ps", () => {
  const rows = parsePs(
    "  412     1   412 Ss   Mon Jan  5 10:00:07 2026     /bin/sleep 600 MARK=x\n" +
      "  413   412   412 Z    Mon Jan  5 10:00:08 2026     <defunct>\n",
  );
  expect(rows).toMatchObject([{ pid: 412, parent: 1, group: 412, started: Date.UTC(2026, 0, 5, 10, 0, 7) / 1000 }]);
  expect([rows[0].carries("MARK=x"), rows[0].carries("MARK=y")]).toEqual([true, false]);
});

test.each(["SIGKILL", "exit"])("after a harness's %s, the reaper removes its trees and folders only", async (end) => {
  const script = `
    const { spawnTree } = await import(process.argv[1] + "/process.js");
    const { scratchFolder } = await import(process.argv[1] + "/scratch.js");
    const { path } = await scratchFolder("test");
    const onOutput = (pids) => console.log(JSON.stringify({ path, pids: JSON.parse(pids) }));
    spawnTree({ command: [process.execPath, "-e", process.argv[2]], cwd: path, env: {}, onOutput });
    process.stdin.on("data", () => process.exit());`;
  const harness = spawn(process.execPath, [
    "--input-type=module",
    "-e",
    script,
    packagePath("dist/harness/system"),
    FAMILY,
  ]);
  const bystander = start(["sleep", "600"]);
  const { path, pids } = JSON.parse(await once(harness.stdout, "data"));
  expect([existsSync(path), pids.filter(runs).length]).toEqual([true, 4]);

  if (end === "exit") harness.stdin.write("x");
  else harness.kill("SIGKILL");
  await once(harness, "close");
  await waitFor("the reaper", 10_000, () => !existsSync(path));
  expect(pids.filter(runs)).toEqual([]);
  expect(runs(bystander.pid)).toBe(true);
});
