import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { Gate } from "../../../harness/gate/gate.js";
import type { Controller, Passage } from "../../../harness/gate/link.js";
import { type Request, type Wire, WireError } from "../../../harness/gate/wire.js";
import { LIMITS } from "../../../harness/model/limits.js";
import { waitFor } from "../../../harness/system/wait.js";

const host = "127.0.0.1";
const until = (what: string, condition: () => boolean) => waitFor(what, 10_000, async () => condition());

/** A client's capital letter is a step, and the server's answers it. `!` is garbage. */
function letters(): Wire {
  const requests = new Map<string, Request>();
  return {
    fromClient: (chunk) =>
      [...chunk.toString()].map((letter) => {
        if (letter === "!") throw new WireError("garbage");
        if (/[A-Z]/.test(letter)) requests.set(letter, { statement: letter, expectsReply: true } as Request);
        return { bytes: Buffer.from(letter), request: requests.get(letter) };
      }),
    fromServer: (chunk) =>
      [...chunk.toString()].map((letter) => ({
        bytes: Buffer.from(letter),
        replies: requests.has(letter) ? [{ request: requests.get(letter) }] : [],
      })),
  };
}

/** Each chunk is a step with no reply. */
const chunks = (): Wire => ({
  fromClient: (bytes) => [{ bytes, request: { statement: "chunk", expectsReply: false } as Request }],
  fromServer: (bytes) => [{ bytes }],
});

function end(socket: Socket) {
  const seen = { socket, text: "", bytes: 0, closed: false };
  socket.on("data", (chunk) => {
    seen.bytes += chunk.length;
    if (seen.text.length < 100) seen.text += chunk;
  });
  socket.on("error", () => {}).on("close", () => Object.assign(seen, { closed: true }));
  onTestFinished(() => void socket.destroy());
  return seen;
}

/** A client and a server with a gate between them. `held` has entries such as "B offered". */
async function connection(holds: string[] = [], wire = letters, onMove = (_: Passage) => {}) {
  const [held, log] = [new Set(holds), [] as string[]];
  const name = ({ request, state }: Passage) => `${request.statement} ${state}`;
  const controller: Controller = {
    mayPass: (passage) => !held.has(name(passage)),
    moved: (passage) => [log.push(name(passage)), onMove(passage)],
    closed: (_, side) => log.push(`${side} closed`),
    garbled: (_, error) => log.push(error.message),
    observed() {},
    connected() {},
  };
  const [gate, listener] = [new Gate("a", controller), createServer()];
  onTestFinished(() => void [gate.close(), listener.close()]);
  await once(listener.listen(0, host), "listening");
  const { port } = listener.address();
  const upstream = () => ({ address: { host, port } });
  const address = await gate.listen("postgres", upstream, wire);
  const client = end(connect(address));
  const server = end((await once(listener, "connection"))[0]);
  const [link] = gate.links();
  const release = () => [held.clear(), link.pump()];
  const logged = (line: string) => until(line, () => log.includes(line));
  return { gate, controller, upstream, address, client, server, link, log, logged, release };
}

/** The gate's own socket to one side. It shows that nothing was written, with no need to wait. */
const socketOf = (link, side: "client" | "server"): Socket => link[side];

test("nothing passes a held request", async () => {
  const { client, server, link, logged, release } = await connection(["B offered"]);
  client.socket.write("A.B.C");
  await logged("C offered");
  expect(socketOf(link, "server").bytesWritten).toBe(2);
  expect(link.waiting().map(({ request }) => request.statement)).toEqual(["B"]);
  release();
  await until("the rest", () => server.text === "A.B.C");
});

test("nothing passes a held reply, and requests still flow", async () => {
  const { client, server, link, log, logged, release } = await connection(["A answered"]);
  client.socket.write("AB");
  await logged("B sent");
  server.socket.write("A.B");
  await logged("B answered");
  client.socket.write("C");
  await until("the next request", () => server.text === "ABC");
  expect(socketOf(link, "client").bytesWritten).toBe(0);
  release();
  await until("the replies", () => client.text === "A.B");
  expect(log.slice(-2)).toEqual(["A done", "B done"]);
});

test("nothing follows a dropped piece", async () => {
  const { client, server, link, log, logged, release } = await connection(["B offered"]);
  client.socket.write("AB");
  await logged("B offered");
  link.abandon();
  release();
  client.socket.end("C.");
  await until("the server's side to close", () => server.closed);
  expect(server.text).toBe("A");
  expect(log.filter((line) => line.endsWith("dropped"))).toEqual(["A dropped", "B dropped"]);
});

test("not even the rest of the chunk in which it came", async () => {
  const drop = ({ request, state, link }: Passage) =>
    request.statement === "A" && state === "offered" && link.abandon();
  const { client, server } = await connection([], letters, drop);
  client.socket.end("AB.");
  await until("the server's side to close", () => server.closed);
  expect(server.text).toBe("");
});

test("a cut ends both sides, after what was already sent on", async () => {
  const { client, server, link, logged } = await connection(["B offered"]);
  client.socket.write("AB");
  await logged("A sent");
  link.cut();
  await until("both sides to close", () => client.closed && server.closed);
  expect([server.text, client.socket.errored?.code]).toEqual(["A", "ECONNRESET"]);
});

test("what a client wrote before closing still arrives, and then the close", async () => {
  const { client, server, link, logged, release } = await connection(["A offered"]);
  client.socket.end("A.");
  await logged("client closed");
  expect(socketOf(link, "server").writableEnded).toBe(false);
  release();
  await until("the server's side to close", () => server.closed);
  expect(server.text).toBe("A.");
});

test("so does a server's last reply, and the steps that it never answered are dropped", async () => {
  const { client, server, log, logged, release } = await connection(["A answered"]);
  client.socket.write("AB");
  await until("the requests", () => server.text === "AB");
  server.socket.end("A");
  await logged("server closed");
  release();
  await until("the client's side to close", () => client.closed);
  expect(client.text).toBe("A");
  expect(log.slice(4, 8)).toEqual(["A answered", "B dropped", "server closed", "A done"]);
});

test("a held reply whose client has given up is dropped with the connection", async () => {
  const { client, server, log, logged } = await connection(["A answered"]);
  client.socket.write("A");
  await logged("A sent");
  server.socket.write("A");
  await logged("A answered");
  client.socket.destroy();
  await logged("server closed");
  expect(log.slice(3)).toEqual(["client closed", "A dropped", "server closed"]);
});

test.each([
  ["client", "server"],
  ["server", "client"],
] as const)("a silenced link keeps the %s's bytes and its close from the %s, until it is cut", async (near, far) => {
  const all = await connection();
  all.link.silence();
  all[near].socket.end("A.");
  await all.logged(`${near} closed`);
  expect(socketOf(all.link, far)).toMatchObject({ bytesWritten: 0, writable: true });
  all.link.cut();
  await until("the other side to close", () => all[far].closed);
  expect(all[far].text).toBe("");
});

test("garbage is reported, and ends the connection", async () => {
  const { client, server, log } = await connection();
  client.socket.write("!");
  await until("both sides to close", () => client.closed && server.closed);
  expect([log[0], server.text]).toEqual(["garbage", ""]);
});

test.each([
  ["a held step", ["chunk offered"], LIMITS.messageBytes],
  ["a server that does not read", [], 0],
])("behind %s the gate stops reading, and loses nothing", async (_, holds, allowed) => {
  const { client, server, link, release } = await connection(holds, chunks);
  const [from, to] = [socketOf(link, "client"), socketOf(link, "server")];
  const megabyte = Buffer.alloc(2 ** 20);
  server.socket.pause();
  for (let count = 0; count < 100; count++) client.socket.write(megabyte);
  await until("the gate to stop reading", () => from.isPaused());
  expect(from.bytesRead - to.bytesWritten + to.writableLength).toBeLessThan(allowed + megabyte.length);
  release();
  server.socket.resume();
  await until("every byte", () => server.bytes === 100 * megabyte.length);
});

/** How a connection ended for a client. Writing nothing finds a reset that Node took for a clean end. */
function ending(socket: Socket): Promise<string> {
  socket.resume().on("end", () => socket.write(""));
  return once(socket, "close").then(
    () => "closed",
    (error) => error.code,
  );
}

test.each([
  ["a reset", "ECONNRESET", (socket: Socket) => socket.resetAndDestroy()],
  ["a clean close", "closed", (socket: Socket) => socket.end()],
])("%s right behind a held reply reaches the client as that, after the reply", async (_, expected, close) => {
  const { client, server, link, logged, release } = await connection(["A answered"]);
  const ended = ending(client.socket);
  client.socket.write("A");
  await until("the request", () => server.text === "A");
  server.socket.write("A");
  close(server.socket);
  await logged("server closed");
  expect(socketOf(link, "client")).toMatchObject({ bytesWritten: 0, writable: true });
  release();
  expect([await ended, client.text]).toEqual([expected, "A"]);
});

test("an idle connection's reset is passed on, and so is a close while the gate is resetting", async () => {
  const [reset, closed] = [await connection(), await connection()];
  const endings = [reset, closed].map(({ client }) => ending(client.socket));
  reset.server.socket.resetAndDestroy();
  closed.gate.resetting.add("postgres");
  closed.server.socket.end();
  expect(await Promise.all(endings)).toEqual(["ECONNRESET", "ECONNRESET"]);
});

test("a client that overlooks the server's close learns of it when it writes", async () => {
  const { client, server, logged } = await connection();
  client.socket.allowHalfOpen = true;
  server.socket.end();
  await once(client.socket, "end");
  client.socket.write("A");
  await logged("A dropped");
  await logged("client closed");
  client.socket.write("B");
  const [{ code }] = await once(client.socket, "error");
  expect(code).toBe("EPIPE");
});

const attempt = (address): Promise<string> =>
  once(end(connect(address)).socket, "connect").then(
    () => "connected",
    (error) => error.code,
  );

test("outages refuse new connections until the last has ended, at one gate, and leave the open ones", async () => {
  const { gate, controller, upstream, address, client, server } = await connection();
  const other = new Gate("b", controller);
  onTestFinished(() => other.close());
  const outages = [await gate.outage("postgres"), await gate.outage("postgres")];
  expect(await attempt(await other.listen("postgres", upstream, letters))).toBe("connected");
  expect(await attempt(await gate.listen("kafka", upstream, letters))).toBe("connected");
  client.socket.write("A");
  await until("the request", () => server.text === "A");
  for (const outage of outages) {
    expect(await attempt(address)).toBe("ECONNREFUSED");
    await outage.end();
  }
  expect(await attempt(address)).toBe("connected");
});

test("an outage everywhere reaches a gate that is made later, and its end opens no gate that has closed", async () => {
  const { gate, controller, upstream, address } = await connection();
  const outage = await Gate.outageEverywhere(controller, "postgres");
  const later = new Gate("b", controller);
  onTestFinished(() => later.close());
  const both = [address, await later.listen("postgres", upstream, letters)];
  expect(await Promise.all(both.map(attempt))).toEqual(["ECONNREFUSED", "ECONNREFUSED"]);
  gate.close();
  await outage.end();
  expect(await Promise.all(both.map(attempt))).toEqual(["ECONNREFUSED", "connected"]);
});

test("an outage that resets counts the attempts", async () => {
  const { gate, address } = await connection();
  const outage = await gate.outage("postgres", "reset");
  for (let count = 0; count < 3; count++) expect(await ending(connect(address))).toBe("ECONNRESET");
  await outage.end();
  await attempt(address);
  await until("a second link", () => gate.links().length === 2);
  expect(outage.attempts).toBe(3);
});
