import { setTimeout as delay } from "node:timers/promises";

class DeadlineError extends Error {
  constructor(what: string, ms: number, cause?: unknown) {
    super(`waited ${ms / 1000} s for ${what}${cause instanceof Error ? ` (${cause.message})` : ""}`, { cause });
  }
}

/** Settles as `work` does, or rejects after `ms` with an error that names `what`. */
export async function within<T>(what: string, ms: number, work: Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new DeadlineError(what, ms)), ms);
  });
  try {
    return await Promise.race([work, late]);
  } finally {
    clearTimeout(timer);
  }
}

interface PollOptions {
  everyMs?: number;
  signal?: AbortSignal | undefined;
}

/** Asks `probe` until it gives a truthy value. A probe that throws has not succeeded yet. */
export async function waitFor<T>(
  what: string,
  ms: number,
  probe: () => T | Promise<T>,
  { everyMs = 10, signal }: PollOptions = {},
): Promise<NonNullable<T>> {
  const end = performance.now() + ms;
  let cause: unknown;
  for (let left = ms; left > 0; left = end - performance.now()) {
    signal?.throwIfAborted();
    try {
      const value = await within(what, left, Promise.resolve().then(probe));
      if (value) return value;
    } catch (error) {
      if (!(error instanceof DeadlineError)) cause = error;
    }
    await delay(everyMs);
  }
  throw new DeadlineError(what, ms, cause);
}
