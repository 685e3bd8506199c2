import { accessSync, constants, statSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import { ServiceError } from "../model/errors.js";
import { describeExit, type SpawnOptions, spawnTree } from "./process.js";
import { scratchFolder } from "./scratch.js";
import { quoted } from "./tail.js";
import { send } from "./tree.js";

export type Progress = (line: string) => void;

export function pathFolders(): string[] {
  return (process.env.PATH ?? "").split(delimiter).filter(Boolean);
}

/** The first program of that name in `folders`. */
export function findProgram(name: string, folders: string[] = pathFolders()): string | undefined {
  return folders
    .map((folder) => resolve(folder, name))
    .find((path) => {
      try {
        accessSync(path, constants.X_OK);
        return statSync(path).isFile();
      } catch {
        return false;
      }
    });
}

export interface RunOptions extends Partial<Omit<SpawnOptions, "command" | "stdin">> {
  signal?: AbortSignal | undefined;
}

/** Runs a program to its end and gives its output. Unless told otherwise it has this process's environment. */
export async function runProgram(command: string[], { signal, ...options }: RunOptions = {}): Promise<string> {
  signal?.throwIfAborted();
  let output = "";
  const tree = spawnTree({
    command,
    cwd: "/",
    env: process.env as Record<string, string>,
    ...options,
    onOutput(text) {
      output += text;
      options.onOutput?.(text);
    },
  });
  const abort = (): void => {
    if (options.quitSignal && tree.pid) send(tree.pid, options.quitSignal);
    else void tree.kill();
  };
  signal?.addEventListener("abort", abort);
  const exit = await tree.exited;
  signal?.removeEventListener("abort", abort);
  await tree.kill();
  signal?.throwIfAborted();
  if (exit.code !== 0) throw new ServiceError(`${command[0]} ${describeExit(exit)}${quoted(tree.tail())}`);
  return output;
}

/** Runs one program of a download, with more variables in its environment. */
export type Fetch = (command: string[], env?: Record<string, string>) => Promise<string>;

/** Does a download in a scratch folder, which takes its temporary files too, and says that it is still going. */
export async function fetching(
  what: string,
  { progress, signal }: { progress: Progress; signal?: AbortSignal | undefined },
  work: (run: Fetch, scratch: string) => Promise<void>,
): Promise<void> {
  const scratch = await scratchFolder("download");
  const start = performance.now();
  const seconds = (): number => Math.round((performance.now() - start) / 1000);
  progress(`getting ${what}; it is kept for next time`);
  const ticker = setInterval(() => progress(`still getting ${what} (${seconds()} s)`), 10_000);
  try {
    const base = { ...(process.env as Record<string, string>), TMPDIR: scratch.path };
    const run: Fetch = (command, env) => runProgram(command, { cwd: scratch.path, env: { ...base, ...env }, signal });
    await work(run, scratch.path);
    progress(`got ${what} in ${seconds()} s`);
  } finally {
    clearInterval(ticker);
    await scratch.remove();
  }
}
