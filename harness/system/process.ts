import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import type { Writable } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import { processTable } from "./process-table.js";
import { entrust } from "./reaper.js";
import { outputTail } from "./tail.js";
import { freeze, killTree, membersOf, send, TREE_VARIABLE, type TreeMark } from "./tree.js";

export interface Exit {
  code: number | null;
  signal: string | null;
  /** Why it could not be started. */
  error?: Error;
}

export interface ProcessTree {
  pid: number | undefined;
  stdin: Writable | null;
  /** Resolves when the root has ended and its output so far has been read. Never rejects. */
  exited: Promise<Exit>;
  /** The end of stdout and stderr. */
  tail(): string;
  /** Sends a message to a root that was started with `onMessage`. */
  send?(message: object): void;
  /** Signals every process of the tree. */
  signal(name: NodeJS.Signals): void;
  /** SIGKILLs every process of the tree at one stroke, and resolves when all are gone. */
  kill(): Promise<void>;
}

export interface SpawnOptions {
  command: string[];
  cwd: string;
  /** The whole environment, but for the variable that marks the tree. */
  env: Record<string, string>;
  stdin?: boolean;
  uid?: number;
  gid?: number;
  onOutput?: (text: string) => void;
  /** Opens Node's message channel to the root, which can pass sockets too. */
  onMessage?: (message: unknown, handle: unknown) => void;
  /** For a root that must tidy up: the reaper sends it this, and gives it a moment, before killing the tree. */
  quitSignal?: NodeJS.Signals;
}

export function describeExit({ code, signal, error }: Exit): string {
  if (error) return `could not be started (${error.message})`;
  return signal ? `was ended by ${signal}` : `exited with status ${code}`;
}

export function neverStarted(exited: Promise<Exit>): ProcessTree {
  return { pid: undefined, stdin: null, exited, tail: () => "", signal: () => {}, kill: async () => {} };
}

/** Starts a command in a session of its own. The tree does not outlive the harness, however that ends. */
export function spawnTree(options: SpawnOptions): ProcessTree {
  const [program = "", ...args] = options.command;
  const { cwd, uid, gid, quitSignal } = options;
  const mark: TreeMark = { tag: randomUUID() };
  const trust = entrust({ kind: "tree", mark, quitSignal });
  const failed = (error: unknown): Exit => {
    trust.release();
    return { code: null, signal: null, error: error as Error };
  };

  let child: ChildProcess;
  try {
    const env = { ...options.env, [TREE_VARIABLE]: mark.tag };
    const stdin = options.stdin ? "pipe" : "ignore";
    const channel = options.onMessage ? (["ipc"] as const) : [];
    child = spawn(program, args, { cwd, env, uid, gid, detached: true, stdio: [stdin, "pipe", "pipe", ...channel] });
  } catch (error) {
    return neverStarted(Promise.resolve(failed(error)));
  }
  const { pid } = child;
  if (pid === undefined) {
    return neverStarted(new Promise((resolve) => child.once("error", (error) => resolve(failed(error)))));
  }
  mark.root = { pid, started: processTable.startOf(pid) };
  trust.update({ kind: "tree", mark, quitSignal });

  const tail = outputTail();
  for (const stream of [child.stdout, child.stderr]) {
    stream?.setEncoding("utf8").on("data", (text: string) => {
      tail.add(text);
      options.onOutput?.(text);
    });
  }
  // Writing to a child that has died is not a fault of ours, and `exited` reports the death.
  child.stdin?.on("error", () => {});
  if (options.onMessage) child.on("message", options.onMessage);

  let ended: Promise<void> | undefined;
  const rootRuns = (): boolean => child.exitCode === null && child.signalCode === null;
  const exited = new Promise<Exit>((resolve) => {
    child.once("exit", async (code, signal) => {
      // A grandchild may keep the pipes open. All that the root wrote is in them, and a full turn of the loop reads it.
      await nextTurn();
      await nextTurn();
      if (!ended && membersOf(mark).length === 0) {
        ended = Promise.resolve();
        trust.release();
      }
      resolve({ code, signal });
    });
  });

  /** One system call stops the whole group, before any time goes into looking for the rest. */
  const stopGroup = (): number | undefined => {
    if (!rootRuns()) return undefined;
    send(-pid, "SIGSTOP");
    return pid;
  };
  const kill = async (): Promise<void> => {
    await killTree(mark, stopGroup());
    await exited;
    for (const stream of child.stdio) stream?.destroy();
    trust.release();
  };

  return {
    pid,
    stdin: child.stdin,
    exited,
    tail: tail.text,
    send: (message) => void child.send(message, () => {}),
    signal(name) {
      if (ended) return;
      if (name === "SIGSTOP") freeze(mark, stopGroup());
      else for (const member of membersOf(mark)) send(member.pid, name);
    },
    kill() {
      ended ??= kill();
      return ended;
    },
  };
}
