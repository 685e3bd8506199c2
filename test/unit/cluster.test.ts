import { once } from "node:events";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { startCluster } from "../../harness/providers/cluster.js";
import { localProvider } from "../../harness/providers/local.js";
import { freePort } from "../../harness/system/ports.js";
import { spawnTree } from "../../harness/system/process.js";

const answers = async (port) => {
  const socket = connect(port, "127.0.0.1");
  return once(socket, "connect").then(
    () => Boolean(socket.destroy()),
    () => false,
  );
};

/** A recipe of plain listeners, none of which is ready until most of them listen. `last` is the last one's script. */
async function quorum(last?) {
  const ports = await Promise.all([freePort(), freePort(), freePort()]);
  const trees = [];
  const nodes = ports.map((port, index) => ({
    port,
    launch(onOutput) {
      const script = (index === 2 && last) || `net.createServer((s) => s.destroy()).listen(${port}, "127.0.0.1")`;
      trees[index] = spawnTree({ command: [process.execPath, "-e", script], cwd: "/", env: {}, onOutput });
      return trees[index];
    },
    async probe() {
      const up = await Promise.all(ports.map(answers));
      return up[index] && up.filter(Boolean).length >= 2 ? "1.0" : undefined;
    },
    remove: async () => {},
  }));
  const provider = localProvider(() => {});
  onTestFinished(provider.close);
  const start = (choice = {}) =>
    provider.start({ title: "Quorum", local: async () => ({ nodes, details: {} }) }, choice);
  return { start, trees, up: () => Promise.all(ports.map(answers)) };
}

test("nodes start side by side, crash one by one, and any one's death is the cluster's", async () => {
  const { start, trees, up } = await quorum();
  const cluster = await start();
  await cluster.nodes[1].crash();
  expect(await up()).toEqual([true, false, true]);
  await cluster.nodes[1].revive();
  await trees[2].kill();
  await expect(cluster.died).rejects.toThrow(`Quorum on port ${cluster.nodes[2].address.port}`);
  await cluster.stop();
  expect(await up()).toEqual([false, false, false]);
});

test("a node that cannot start takes the others with it", async () => {
  const { start, up } = await quorum("process.exit(7)");
  await expect(start()).rejects.toThrow(/Quorum on port \d+ exited/);
  expect(await up()).toEqual([false, false, false]);
});

test("no node is stopped while another, which may need it for a quorum, is still starting", async () => {
  const happened = [];
  const start = async (name) => {
    if (name === "broken") throw new Error("It exited.");
    if (name === "slow") await new Promise(setImmediate);
    happened.push(`${name} is up`);
    return { stop: async () => happened.push(`${name} is stopped`) };
  };
  await expect(startCluster({ nodes: ["quick", "slow", "broken"], details: {} }, start)).rejects.toThrow("It exited.");
  expect(happened).toEqual(["quick is up", "slow is up", "quick is stopped", "slow is stopped"]);
});

test("a cluster of another version than the one asked for is stopped", async () => {
  const { start, up } = await quorum();
  await expect(start({ version: "2" })).rejects.toThrow("the local provider has Quorum 1.0, not 2");
  expect(await up()).toEqual([false, false, false]);
});
