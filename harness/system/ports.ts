import { randomInt } from "node:crypto";
import { createSocket } from "node:dgram";
import { createServer } from "node:net";
import { ServiceError } from "../model/errors.js";

export const LOOPBACK = "127.0.0.1";

// Below the ports that Linux (from 32768) and macOS (from 49152) give to outgoing connections.
const FIRST = 12_000;
const BLOCK = 100;
const BLOCKS = 200;

/**
 * A port stays unbound for seconds while its server starts or lies crashed, so finding it free is not enough. An
 * invocation owns a block of TCP ports while it holds the UDP port at its start, which the kernel frees at any death.
 */
function claimBlock(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = createSocket("udp4").unref();
    socket.once("error", () => socket.close(() => resolve(false)));
    socket.bind({ address: LOOPBACK, port, exclusive: true }, () => resolve(true));
  });
}

function isFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer((stray) => stray.destroy()).once("error", () => resolve(false));
    server.listen({ host: LOOPBACK, port, exclusive: true }, () => server.close(() => resolve(true)));
  });
}

async function* freePorts(): AsyncGenerator<number, undefined> {
  const offset = randomInt(BLOCKS);
  for (let block = 0; block < BLOCKS; block++) {
    const start = FIRST + ((offset + block) % BLOCKS) * BLOCK;
    if (!(await claimBlock(start))) continue;
    for (let port = start; port < start + BLOCK; port++) if (await isFree(port)) yield port;
  }
}

const ports = freePorts();

const released: number[] = [];

/** Lets `freePort` hand out a port again, once its server has gone. */
export function releasePort(port: number): void {
  released.push(port);
}

/** A free loopback port for a server. None is handed out twice at a time, here or in another running invocation. */
export async function freePort(): Promise<number> {
  for (let port = released.shift(); port !== undefined; port = released.shift()) if (await isFree(port)) return port;
  const { value } = await ports.next();
  if (value) return value;
  throw new ServiceError(`no port is free on ${LOOPBACK} between ${FIRST} and ${FIRST + BLOCK * BLOCKS}`);
}
