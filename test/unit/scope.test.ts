import { expect, test } from "vitest";
import { Scope } from "../../harness/providers/scope.js";

test("a clean-up that failed before the close runs once, and the close reports it", async () => {
  const scope = new Scope(() => {});
  let runs = 0;
  const stop = scope.own(async () => {
    runs += 1;
    throw new Error("its folder stays");
  });
  await Promise.allSettled([stop()]);
  await expect(scope.close()).rejects.toThrow("could not clean up: its folder stays");
  expect(runs).toBe(1);
});
