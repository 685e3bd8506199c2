import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { portPool } from "../../harness/adapters/toxiproxy/ports.js";

const poolOf = (size) => portPool(Array.from({ length: size }, (_, index) => 20_000 + index));

test("a run waits for the ports of another, and does not take one that would leave both stuck", async () => {
  const pool = poolOf(2);
  const [first, second] = [pool.open(2), pool.open(2)];
  await first.take();
  const waiting = second.take();
  expect(await Promise.race([waiting, setImmediate("waits")])).toBe("waits");
  await first.take();
  first.close();
  expect((await waiting).listen).toMatch(/^0\.0\.0\.0:2000[01]$/);
});

test("runs that need less than they might go side by side", async () => {
  const pool = poolOf(120);
  const runs = Array.from({ length: 25 }, () => pool.open(18));
  const ports = await Promise.all(runs.flatMap((run) => [run.take(), run.take(), run.take(), run.take()]));
  expect(new Set(ports.map(({ address }) => address.port)).size).toBe(100);
});

test("a run that alone needs more ports than there are is told so", async () => {
  const run = poolOf(1).open(5);
  await run.take();
  await expect(run.take()).rejects.toThrow(/needs more than 1 ports of Toxiproxy/);
});

test("in any order of asking, every run ends and no port is held twice", async () => {
  const runs = fc.array(fc.record({ takes: fc.integer({ min: 1, max: 5 }), spare: fc.nat(3) }), { maxLength: 14 });
  const property = fc.asyncProperty(runs, fc.scheduler(), async (runs, scheduler) => {
    const pool = poolOf(8);
    const held = new Set();
    const ended = runs.map(async ({ takes, spare }) => {
      const account = pool.open(takes + spare);
      const mine = [];
      while (mine.length < takes) {
        const port = await account.take();
        expect(held.has(port.listen)).toBe(false);
        held.add(port.listen);
        mine.push(port);
        await scheduler.schedule(Promise.resolve());
      }
      for (const port of mine) {
        held.delete(port.listen);
        port.release();
      }
      account.close();
      return "ended";
    });
    const all = Promise.all(ended);
    await scheduler.waitIdle();
    expect(await Promise.race([all, setImmediate("stuck")])).toEqual(runs.map(() => "ended"));
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});
