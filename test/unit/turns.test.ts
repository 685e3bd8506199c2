import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { Turns } from "../../harness/system/turns.js";

test("turns are shared or had alone, in the order in which they were asked for", async () => {
  const turns = new Turns();
  const holders = new Map<string, () => void>();
  for (const name of ["one", "two", "alone", "alone too", "three", "four"]) {
    turns.take(name.startsWith("alone")).then((end) => holders.set(name, end));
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
