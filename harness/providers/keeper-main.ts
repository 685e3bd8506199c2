// The keeper: the detached process behind `services up`, or private to one test run. It lends its servers to one
// invocation at a time.
import { once } from "node:events";
import { mkdirSync, rmSync, statSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import pLimit from "p-limit";
import { messageOf, ServiceError } from "../model/errors.js";
import { packageVersion } from "../system/package.js";
import { SERVICES } from "./images.js";
import {
  converse,
  type KeeperCalls,
  keeperFolder,
  keeperFolderIsOurs,
  keeperSocket,
  linkToKeeper,
  type Reply,
  type Request,
  type Standing,
} from "./keeper-link.js";
import { Loan, shelvesOf } from "./loan.js";
import { ownProvider } from "./own.js";
import type { Provider } from "./provider.js";

/** What the keeper tells the process that started it. With `listening`, some keeper answers on the socket. */
export type KeeperNews = { progress: string } | { listening: true } | { error: string };

function tell(news: KeeperNews): Promise<unknown> {
  return new Promise((resolve) => (process.connected ? process.send?.(news, resolve) : resolve(undefined)));
}

async function quit(news: KeeperNews): Promise<never> {
  await tell(news);
  process.exit();
}

const [folder, asked] = process.argv.slice(2) as [string, Provider["name"]?];
const isPrivate = folder !== keeperFolder();
const provider = await ownProvider({ provider: asked, progress: (progress) => void tell({ progress }) }).catch(
  (error) => quit({ error: messageOf(error) }),
);
const shelves = shelvesOf(provider);
const server = createServer(serve);
const turns = pLimit(1);
let loan: Loan | undefined;
let socketId: number | undefined;

const ownsSocket = (): boolean => statSync(keeperSocket(folder), { throwIfNoEntry: false })?.ino === socketId;

async function down(): Promise<void> {
  if (ownsSocket()) rmSync(folder, { recursive: true, force: true });
  await provider.close().finally(() => process.exit());
}

async function status(): Promise<Standing> {
  const services = SERVICES.map(async (name) => {
    const { version, address } = await shelves[name].fill();
    return { name, version, address };
  });
  return { provider: provider.name, pid: process.pid, packageVersion, services: await Promise.all(services) };
}

function serve(socket: Socket): void {
  let mine: Loan | undefined;
  const closed = new Promise((resolve) => socket.once("close", resolve));
  const held = (): Loan => {
    if (!mine) throw new ServiceError("the services were given back");
    return mine;
  };
  const giveBack = (tidy: boolean): void => {
    mine?.end(tidy);
    if (mine) loan = mine = undefined;
  };
  const calls: KeeperCalls = {
    status,
    down,
    async borrow(version, wanted) {
      if (version !== packageVersion) return { refusal: `version ${packageVersion} started them` };
      if (wanted && wanted !== provider.name) return { refusal: `the ${provider.name} provider started them` };
      // The turn lasts as long as the connection. The listener that gives the loan back runs before the next begins.
      if (isPrivate) await new Promise<void>((begin) => turns(() => Promise.all([begin(), closed])));
      if (socket.destroyed) return { refusal: "the borrower has left" };
      if (loan) return { refusal: "another invocation has them" };
      loan = mine = new Loan(shelves);
      return { provider: provider.name };
    },
    async take(service, handle) {
      const { died, ...fields } = await held().take(service, handle);
      died.catch((error) => send({ died: handle, error: messageOf(error) }));
      return fields;
    },
    act: (action, handle) => held().act(action, handle),
    giveBack: async () => giveBack(true),
  };
  const send = converse<Request, Reply>(socket, async ({ id, call, args }) => {
    try {
      send({ id, result: await Reflect.apply(calls[call], undefined, args) });
    } catch (error) {
      send({ id, error: messageOf(error) });
    }
  });
  socket.once("close", () => giveBack(false));
}

try {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (!keeperFolderIsOurs(folder)) throw new ServiceError(`${folder} is open to another user: remove it`);
  if (await linkToKeeper(folder)) await quit({ listening: true });
  // A keeper that was killed leaves its socket behind.
  rmSync(keeperSocket(folder), { force: true });
  await once(server.listen(keeperSocket(folder)), "listening");
  socketId = statSync(keeperSocket(folder)).ino;
} catch (error) {
  await quit({ error: messageOf(error) });
}

// Without its socket, nobody could ever ask this keeper to end.
setInterval(() => ownsSocket() || down(), 2000);
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, down);
// Unless it is told to stay, it ends with the process that started it.
process.once("disconnect", down);
if (!process.connected) await down();
process.once("message", () => process.off("disconnect", down).disconnect());
await tell({ listening: true });
