import { setMaxListeners } from "node:events";
import { messageOf, ServiceError, startError } from "../model/errors.js";
import type { Progress } from "../system/programs.js";
import { type Scratch, scratchFolder } from "../system/scratch.js";

type Undo = () => Promise<void>;

/** Owns all that one provider starts and makes, so that closing it leaves nothing, even in the middle of a start. */
export class Scope {
  readonly #aborter = new AbortController();
  readonly #starts = new Set<Promise<unknown>>();
  readonly #undos = new Set<Undo>();
  readonly #shared = new Map<string, Promise<unknown>>();
  readonly signal: AbortSignal = this.#aborter.signal;

  constructor(readonly progress: Progress) {
    setMaxListeners(0, this.signal);
  }

  /** Has `undo` run at the close. The function returned runs it earlier; either way it runs once, and the close reports its failure. */
  own(undo: Undo): Undo {
    let done: Promise<void> | undefined;
    const once = (): Promise<void> => {
      done ??= undo().then(() => void this.#undos.delete(once));
      return done;
    };
    this.#undos.add(once);
    return once;
  }

  async folder(label: string): Promise<Scratch> {
    const { path, remove } = await scratchFolder(label);
    return { path, remove: this.own(remove) };
  }

  /** Does work that several servers need only once. Work that failed is tried again by the next one. */
  once<T>(key: string, work: () => Promise<T>): Promise<T> {
    if (!this.#shared.has(key)) {
      const result = work();
      this.#shared.set(key, result);
      result.catch(() => this.#shared.delete(key));
    }
    return this.#shared.get(key) as Promise<T>;
  }

  /** Settles as `work` does, or rejects at the close. For work that cannot be called off and leaves nothing of ours. */
  unlessClosed<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const giveUp = (): void => reject(this.signal.reason);
      if (this.signal.aborted) giveUp();
      this.signal.addEventListener("abort", giveUp);
      work.then(resolve, reject).finally(() => this.signal.removeEventListener("abort", giveUp));
    });
  }

  /** Runs the start of a service. The close waits for it to give up, and any failure becomes a `ServiceError`. */
  async start<T>(service: string, work: () => Promise<T>): Promise<T> {
    if (this.signal.aborted) throw this.signal.reason;
    const start = work();
    this.#starts.add(start);
    try {
      return await start;
    } catch (error) {
      throw startError(service, error);
    } finally {
      this.#starts.delete(start);
    }
  }

  async close(): Promise<void> {
    this.#aborter.abort(new ServiceError("the services were shut down"));
    await Promise.allSettled(this.#starts);
    // Newest first: a server ends before its folder goes. One failure must not leave the rest running.
    const failures: unknown[] = [];
    for (const undo of [...this.#undos].reverse()) await undo().catch((error) => failures.push(error));
    if (failures.length > 0) throw new ServiceError(`could not clean up: ${failures.map(messageOf).join("; ")}`);
  }
}
