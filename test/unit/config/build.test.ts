import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { subjectOf } from "../../../harness/config/file.js";
import { build } from "../../../harness/engine/database-setup.js";
import type { Stack } from "../../../harness/engine/stack.js";
import { folderWith } from "./folder.js";

const newStack = (signal = new AbortController().signal) => ({ signal }) as Stack;
const building = (command: unknown, folder: string) =>
  subjectOf(
    {
      name: "built",
      setup: { build: command as string[] },
      stage: { sql: "SELECT ${event.id}" },
      sinks: [{ kafka: { topic: "orders" } }],
    },
    folder,
  );

test("a build runs once in each invocation, in the config's folder, with the user's environment", async () => {
  vi.stubEnv("A_MIRROR", "mine");
  const folder = folderWith({});
  const subject = await building(["sh", "-c", "echo $A_MIRROR >> builds"], folder);
  const [first, second] = [newStack(), newStack()];
  await Promise.all([build(first, subject), build(first, subject)]);
  expect(readFileSync(join(folder, "builds"), "utf8")).toBe("mine\n");
  await build(second, subject);
  expect(readFileSync(join(folder, "builds"), "utf8")).toBe("mine\nmine\n");
});

test("a build that fails, or is written as one line, says why", async () => {
  const failing = await building(["sh", "-c", "echo no compiler; exit 4"], ".");
  await expect(build(newStack(), failing)).rejects.toThrow("setup.build exited with status 4\nno compiler");
  await expect(building("go build .", ".")).rejects.toThrow(/setup.build: a command is a list/);
});

test("a build ends when the invocation is stopped", async () => {
  const stopper = new AbortController();
  const built = build(newStack(stopper.signal), await building(["sleep", "600"], "."));
  stopper.abort(new Error("interrupted"));
  await expect(built).rejects.toThrow("interrupted");
});
