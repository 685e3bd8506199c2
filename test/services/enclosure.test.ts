// What a confined process can reach, and what it sees of its servers. Every server here is the test's own.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, cpSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { httpRequest } from "../../harness/launch/dial.js";
import { Enclosure } from "../../harness/launch/enclosure.js";
import { freePort } from "../../harness/system/ports.js";
import { waitFor } from "../../harness/system/wait.js";
import { harnessRunning, sandbox } from "./provider-sandbox.js";

const { folder, leftovers } = sandbox();

async function serve(where, onClient = (client) => client.end("hello")) {
  const server = createServer((client) => onClient(client.on("error", () => {})));
  onTestFinished(() => void server.close());
  await once(server.listen(where), "listening");
  return server;
}

const loopback = async () => ({ host: "127.0.0.1", port: await freePort() });
const start = (enclosure, script) =>
  enclosure.spawn({ command: [process.execPath, "-e", script], cwd: folder, env: {} });

/** What a process in the enclosure reads from a server, or its error's code. */
async function visit(enclosure, where) {
  const script = `net.connect(${JSON.stringify(where)}).on("error", (e) => console.log(e.code)).pipe(process.stdout)`;
  const tree = start(enclosure, script);
  await tree.exited;
  return tree.tail().trim();
}

test("only admitted and allowed servers are reached, and the others are named", async () => {
  const [admitted, allowed, other] = [await loopback(), await loopback(), await loopback()];
  const [allowedPath, otherPath] = [{ path: join(folder, "allowed") }, { path: join(folder, ".s.other") }];
  for (const where of [admitted, allowed, allowedPath]) await serve(where);
  let reached = 0;
  for (const where of [other, otherPath]) await serve(where, (client) => client.end(`${++reached}`));
  const enclosure = await Enclosure.open([`localhost:${allowed.port}`, allowedPath.path]);
  await enclosure.admit(admitted.port);

  for (const where of [admitted, allowed, allowedPath]) expect(await visit(enclosure, where)).toBe("hello");
  expect(await visit(enclosure, other)).toBe("ECONNREFUSED");
  await visit(enclosure, otherPath);
  // The enclosure's own name server answers for this name, with an address inside the enclosure.
  expect(await visit(enclosure, { host: "db.invalid", port: other.port })).toBe("ECONNREFUSED");
  await enclosure.close();
  expect(reached).toBe(0);
  expect(enclosure.blocked).toEqual([`127.0.0.1:${other.port}`, otherPath.path, `db.invalid:${other.port}`]);
});

test("a reset arrives as a reset, and a shut port refuses until it opens again", async () => {
  const where = await loopback();
  const server = await serve(where, (client) => client.once("data", () => client.resetAndDestroy()));
  const enclosure = await Enclosure.open([]);
  onTestFinished(() => enclosure.close());
  await enclosure.admit(where.port);
  const tree = start(
    enclosure,
    `net.connect(${where.port}, "127.0.0.1").on("error", (e) => console.log(e.code)).write("x")`,
  );
  await tree.exited;
  expect(tree.tail()).toBe("ECONNRESET\n");

  server.close();
  expect(await visit(enclosure, where)).toBe("ECONNRESET");
  expect(await visit(enclosure, where)).toBe("ECONNREFUSED");
  await serve(where);
  await waitFor("the port to open", 10_000, async () => (await visit(enclosure, where)) === "hello");
  expect(enclosure.blocked).toEqual([]);
});

test("a process that overlooks its server's close fails at its second write, as it does outside", async () => {
  const where = await loopback();
  await serve(where, (client) => client.destroy());
  const enclosure = await Enclosure.open([]);
  onTestFinished(() => enclosure.close());
  await enclosure.admit(where.port);
  const tree = start(
    enclosure,
    `const socket = net.connect({ ...${JSON.stringify(where)}, allowHalfOpen: true }).resume().on("error", () => {});
     const write = () => new Promise((resolve) => socket.write("x", resolve));
     socket.on("end", async () => {
       console.log(((await write()) ?? (await write()))?.code);
       socket.destroy();
     });`,
  );
  await tree.exited;
  expect(tree.tail()).toBe("EPIPE\n");
});

test("the harness reaches a server inside, and its early attempts are not blamed on the process", async () => {
  const [enclosure, port] = [await Enclosure.open([]), await freePort()];
  const get = () => httpRequest(enclosure.dial, `http://localhost:${port}/health`, {});
  await expect(get()).rejects.toThrow();
  const tree = start(
    enclosure,
    `http.createServer((_, reply) => reply.writeHead(204).end()).listen(${port}, "127.0.0.1")`,
  );
  expect((await waitFor("an answer", 10_000, get)).statusCode).toBe(204);
  await tree.kill();
  await enclosure.close();
  expect(enclosure.blocked).toEqual([]);
});

test("a user who is not root keeps their ids, and gains no privilege", () => {
  const user = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : { uid: process.getuid(), gid: process.getgid() };
  const copy = mkdtempSync(join(folder, "copy"));
  onTestFinished(() => rmSync(copy, { recursive: true }));
  chmodSync(copy, 0o777);
  for (const path of ["package.json", "dist/harness", "node_modules/zod"])
    cpSync(path, join(copy, path), { recursive: true });
  const script = `
    const { Enclosure } = await import("./dist/harness/launch/enclosure.js");
    (await import("node:net")).createServer().listen(process.cwd() + "/socket").unref();
    const enclosure = await Enclosure.open([]);
    const command = ["sh", "-c", "id -u; id -g; pwd; grep CapEff /proc/self/status"];
    const tree = enclosure.spawn({ command, cwd: process.cwd(), env: {} });
    await tree.exited;
    await enclosure.close();
    process.stdout.write(tree.tail());`;
  const options = { ...user, cwd: copy, env: { PATH: "/usr/bin:/bin", TMPDIR: copy }, encoding: "utf8" };
  expect(execFileSync(process.execPath, ["--input-type=module", "-e", script], options)).toBe(
    `${user.uid}\n${user.gid}\n${copy}\nCapEff:\t${"0".repeat(16)}\n`,
  );
});

test("a harness that is killed leaves nothing of an enclosure", async () => {
  const harness = await harnessRunning(
    "local",
    `const { Enclosure } = await import(new URL("../launch/enclosure.js", "file://" + process.argv[1]));
    (await Enclosure.open([])).spawn({ command: ["sleep", "600"], cwd: process.env.TMPDIR, env: {} })`,
  );
  expect(leftovers().join()).toContain("namespace-main");
  harness.kill("SIGKILL");
  await waitFor("everything to go", 10_000, () => leftovers().length === 0);
});
