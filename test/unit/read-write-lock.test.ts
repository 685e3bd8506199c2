import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { ReadWriteLock } from "../../harness/system/read-write-lock.js";

test("the lock is shared or had alone, in the order in which it was asked for", async () => {
  const lock = new ReadWriteLock();
  const holders = new Map<string, () => void>();
  for (const name of ["one", "two", "alone", "alone too", "three", "four"]) {
    lock.acquire(name.startsWith("alone")).then((end) => holders.set(name, end));
  }
  const after = async (ending?: string) => {
    holders.get(ending)?.();
    holders.delete(ending);
    await setImmediate();
    return [...holders.keys()];
  };
  expect(await after()).toEqual(["one", "two"]);
  expect(await after("one")).toEqual(["two"]);
  expect(await after("two")).toEqual(["alone"]);
  expect(await after("alone")).toEqual(["alone too"]);
  expect(await after("alone too")).toEqual(["three", "four"]);
});
