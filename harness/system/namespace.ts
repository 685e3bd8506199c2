import type { Server, Socket } from "node:net";
import { delimiter } from "node:path";
import { ServiceError } from "../model/errors.js";
import { listeningSockets } from "./namespace-sockets.js";
import { packagePath } from "./package.js";
import { describeExit, type ProcessTree, spawnTree } from "./process.js";
import { findProgram, pathFolders } from "./programs.js";
import { type Scratch, scratchFolder } from "./scratch.js";
import { within } from "./wait.js";

type Task = { do: "flush" } | { do: "listen" | "connect"; host: string; port: number };
export type Order = Task & { id: number };
/** Answer 0 says that the namespace is ready. */
export type Report = { id: number; error?: string } | { refused: string };

const ANSWER_MS = 60_000;
const PROGRAMS = { unshare: "util-linux", nsenter: "util-linux", mount: "mount", ip: "iproute2", perl: "perl" };

const folders = (): string[] => [...pathFolders(), "/usr/sbin", "/sbin"];
const pathOf = (program: string): string => findProgram(program, folders()) ?? program;

export interface NamespaceOptions {
  /** Unix sockets that stay within reach. */
  sockets: string[];
  /** Told once of each address that a process tried in vain: `HOST:PORT`, or a socket's path. */
  onRefusal(address: string): void;
}

/** A Linux network namespace, in which nothing can be reached but what listens in it. */
export class Namespace {
  private readonly keeper: ProcessTree;
  private readonly waiting = new Map<number, (error: string | undefined, handle: unknown) => void>();
  private lastId = 0;

  private constructor(
    private readonly privileged: boolean,
    private readonly scratch: Scratch,
    { sockets, onRefusal }: NamespaceOptions,
  ) {
    const unshare = [pathOf("unshare"), ...(privileged ? [] : ["--user", "--map-root-user"]), "--net", "--mount"];
    const main = packagePath("dist/harness/system/namespace-main.js");
    this.keeper = spawnTree({
      command: [...unshare, process.execPath, main, ...listeningSockets(sockets)],
      cwd: scratch.path,
      env: { PATH: folders().join(delimiter) },
      onMessage: (message, handle) => {
        const report = message as Report;
        if ("refused" in report) onRefusal(report.refused);
        else this.waiting.get(report.id)?.(report.error, handle);
      },
    });
  }

  /** Rejects, with the reason, where the system does not allow one. */
  static async open(options: NamespaceOptions): Promise<Namespace> {
    if (process.platform !== "linux") throw new ServiceError("only Linux has network namespaces");
    for (const [program, source] of Object.entries(PROGRAMS)) {
      if (!findProgram(program, folders())) throw new ServiceError(`\`${program}\` is missing: install ${source}`);
    }
    const open = async (privileged: boolean): Promise<Namespace> => {
      const namespace = new Namespace(privileged, await scratchFolder("network"), options);
      try {
        await namespace.answer(0);
        return namespace;
      } catch (error) {
        await namespace.close();
        throw error;
      }
    };
    // In a user namespace, root would lose its right to other users' files.
    return process.getuid?.() === 0 ? open(true).catch(() => open(false)) : open(false);
  }

  /** The command that runs `command` in here, as the same user and under the same pid. */
  enter(command: string[], cwd: string): string[] {
    const [join, beMyself] = this.privileged
      ? [[], []]
      : [
          ["--user", "--preserve-credentials"],
          [`--map-user=${process.getuid?.()}`, `--map-group=${process.getgid?.()}`],
        ];
    const nsenter = [pathOf("nsenter"), `--target=${this.keeper.pid}`, "--net", "--mount", ...join];
    return [...nsenter, pathOf("unshare"), ...beMyself, `--wd=${cwd}`, "--", ...command];
  }

  /** A server of this process that listens in there. `host` may be any address or name. */
  listen(host: string, port: number): Promise<Server> {
    return this.ask({ do: "listen", host, port });
  }

  connect(host: string, port: number): Promise<Socket> {
    return this.ask({ do: "connect", host, port });
  }

  /** Resolves once every refusal so far has been reported. */
  flush(): Promise<void> {
    return this.ask({ do: "flush" });
  }

  async close(): Promise<void> {
    await this.keeper.kill();
    await this.scratch.remove();
  }

  private ask<T>(task: Task): Promise<T> {
    const id = ++this.lastId;
    this.keeper.send?.({ ...task, id });
    return this.answer(id);
  }

  private answer<T>(id: number): Promise<T> {
    const answered = new Promise<T>((resolve, reject) => {
      this.waiting.set(id, (error, handle) => (error ? reject(new ServiceError(error)) : resolve(handle as T)));
    });
    const ended = this.keeper.exited.then((exit) => {
      throw new ServiceError(this.keeper.tail().trim() || `a network namespace's first process ${describeExit(exit)}`);
    });
    return within("a network namespace to answer", ANSWER_MS, Promise.race([answered, ended])).finally(() =>
      this.waiting.delete(id),
    );
  }
}
