import { lstatSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { ServiceError } from "../model/errors.js";
import type { ServiceName } from "./images.js";
import type { Address, Provider } from "./provider.js";

/** As many virtual hosts as the standing RabbitMQ has. */
export const STANDING_VHOSTS = 16;

export interface Standing {
  provider: Provider["name"];
  /** The process that keeps the services. */
  pid: number;
  /** The version of this package that it runs. */
  packageVersion: string;
  services: { name: ServiceName; version: string; address: Address }[];
}

/** What can be asked of the keeper, the process behind `services up`. A lent server is known by its `handle`. */
export interface KeeperCalls {
  /** Waits until the services are up. */
  status(): Promise<Standing>;
  down(): Promise<void>;
  /**
   * Gives the provider's name, or the reason for refusing. The loan ends with the connection at the latest.
   * While the services are lent, the standing keeper refuses, and a private one answers in turn.
   */
  borrow(
    packageVersion: string,
    provider: string | null,
  ): Promise<{ provider: Provider["name"] } | { refusal: string }>;
  /** Gives the server's data fields. */
  take(service: ServiceName, handle: number): Promise<object>;
  act(action: "crash" | "revive" | "stop", handle: number): Promise<void>;
  giveBack(): Promise<void>;
}

export type Request = { id: number; call: keyof KeeperCalls; args: unknown[] };
export type Reply = { id: number; result?: unknown; error?: string } | { died: number; error: string };

/** Names the folder of a private keeper, which the processes that inherit it use in place of the standing services. */
export const KEEPER_VARIABLE = "OUTBOX_CRASHTEST_KEEPER";

/** The folder of the keeper behind `services up`. */
export function keeperFolder(): string {
  return join(tmpdir(), `outbox-crashtest-standing-${process.getuid?.()}`);
}

export function keeperSocket(folder: string): string {
  return join(folder, "socket");
}

/** The folder's name may be predictable, so another user may have made it. */
export function keeperFolderIsOurs(folder: string): boolean {
  const found = lstatSync(folder, { throwIfNoEntry: false });
  return Boolean(found?.isDirectory() && found.uid === process.getuid?.() && (found.mode & 0o077) === 0);
}

/** Speaks JSON, one message a line, and gives the function that sends one. */
export function converse<In, Out>(socket: Socket, onMessage: (message: In) => void): (message: Out) => void {
  createInterface({ input: socket })
    .on("error", () => {})
    .on("line", (line) => {
      try {
        onMessage(JSON.parse(line));
      } catch {
        socket.destroy();
      }
    });
  socket.on("error", () => {});
  return (message) => void socket.write(`${JSON.stringify(message)}\n`);
}

export interface KeeperLink {
  ask<Call extends keyof KeeperCalls>(
    call: Call,
    ...args: Parameters<KeeperCalls[Call]>
  ): ReturnType<KeeperCalls[Call]>;
  /** Resolves when the connection has ended, with the error for whoever still relied on it. */
  lost: Promise<ServiceError>;
  close(): void;
}

/** Connects to the keeper in a folder, if there is one. */
export async function linkToKeeper(
  folder: string = keeperFolder(),
  onDeath: (handle: number, error: ServiceError) => void = () => {},
): Promise<KeeperLink | undefined> {
  if (!keeperFolderIsOurs(folder)) return undefined;
  const socket = connect(keeperSocket(folder));
  const connected = new Promise((resolve) =>
    socket.on("connect", () => resolve(true)).on("error", () => resolve(false)),
  );
  if (!(await connected)) return undefined;

  const lost = new Promise<ServiceError>((resolve) => {
    socket.once("close", () => resolve(new ServiceError("the standing services were shut down")));
  });
  const waiting = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>();
  const send = converse<Reply, Request>(socket, (reply) => {
    if ("died" in reply) return onDeath(reply.died, new ServiceError(reply.error));
    if (reply.error === undefined) waiting.get(reply.id)?.resolve(reply.result);
    else waiting.get(reply.id)?.reject(new ServiceError(reply.error));
    waiting.delete(reply.id);
  });
  let lastId = 0;
  const ask = (call: keyof KeeperCalls, ...args: unknown[]): Promise<unknown> =>
    new Promise((resolve, reject) => {
      waiting.set(++lastId, { resolve, reject });
      send({ id: lastId, call, args });
      void lost.then(reject);
    });
  return { ask: ask as KeeperLink["ask"], lost, close: () => void socket.destroy() };
}
