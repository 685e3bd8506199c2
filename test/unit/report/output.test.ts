import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { rename } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { prepareOutput, readOutput, writeOutput } from "../../../harness/explore/output.js";
import { UsageError } from "../../../harness/model/errors.js";
import { failedRun, finding, lossAfter, results, run } from "./samples.js";

vi.mock("node:fs/promises", { spy: true });

let folder: string;
const at = (path: string) => join(folder, path);
const read = (path: string) => readFileSync(at(path), "utf8");
const write = (names: string[], fields = {}, options = {}) =>
  writeOutput(
    folder,
    results(
      names.map((name) => run(name)),
      fields,
    ),
    new Map(names.map((name) => [`replays/${name}.json`, JSON.stringify([name, fields])])),
    options,
  );

beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), "output test "));
});
afterEach(() => rmSync(folder, { recursive: true }));

test("replaces its own output, and leaves other files", async () => {
  await write(["a", "b"]);
  writeFileSync(at("notes.txt"), "mine");
  writeFileSync(at("replays/notes.txt"), "mine");
  await prepareOutput(folder);
  await write(["b", "c"]);
  expect(readdirSync(folder).sort().join(" ")).toBe(
    "index.html junit.xml notes.txt replays results.json summary.md written.json",
  );
  expect(readdirSync(at("replays")).sort()).toEqual(["b.json", "c.json", "notes.txt"]);
});

test.each([
  "index.html",
  "junit.xml",
  "results.json",
  "summary.md",
  "written.json",
  "replays/a.json",
  "replays/b.json",
])("refuses a folder where the user wrote or edited %s", async (path) => {
  await write(["a"]);
  writeFileSync(at(path), "mine");
  await expect(prepareOutput(folder)).rejects.toThrow(UsageError);
  await expect(write(["a", "b"])).rejects.toThrow(at(path));
  expect(read(path)).toBe("mine");
});

test("neither follows a link nor takes a file for a folder", async () => {
  mkdirSync(at("theirs"));
  symlinkSync(at("theirs"), at("replays"));
  await expect(prepareOutput(folder)).rejects.toThrow(at("replays"));
  writeFileSync(at("file"), "");
  await expect(prepareOutput(at("file"))).rejects.toThrow(UsageError);
});

test("does not remove a stale replay that the user edited", async () => {
  await write(["a"]);
  writeFileSync(at("replays/a.json"), "mine");
  await write(["b"]);
  expect(read("replays/a.json")).toBe("mine");
});

test("a replay keeps the replay files, and they stay ours", async () => {
  await write(["a", "b"]);
  await write(["c"], { command: "replay" });
  expect(readdirSync(at("replays"))).toHaveLength(3);
  await write(["d"]);
  expect(readdirSync(at("replays"))).toEqual(["d.json"]);
});

test.each([0, 1, 2, 3, 4, 5, 6])("knows its files when a write stopped after %i renames", async (allowed) => {
  const real = await vi.importActual<typeof import("node:fs/promises")>("node:fs/promises");
  await write(["a", "b"]);
  let count = 0;
  vi.mocked(rename).mockImplementation((from, to) =>
    count++ < allowed ? real.rename(from, to) : Promise.reject(new Error("stopped")),
  );
  await expect(write(["b"], { seed: 8 })).rejects.toThrow("stopped");
  vi.mocked(rename).mockReset();
  await prepareOutput(folder);
  await write(["c"]);
  expect(readdirSync(at("replays"))).toEqual(["c.json"]);
  expect(readdirSync(folder)).toHaveLength(6);
});

test("two commands can share a folder", async () => {
  await Promise.all([write(["a"]), write(["b"])]);
  await prepareOutput(folder);
  expect((await readOutput(folder)).replays.size).toBe(1);
});

test("appends the summary to the step summary", async () => {
  writeFileSync(at("step"), "earlier\n");
  await write(["a"], {}, { stepSummary: at("step") });
  expect(read("step")).toBe(`earlier\n${read("summary.md")}`);
});

test("what is read back writes the same results again, with histories only where something went wrong", async () => {
  const failed = failedRun("bad", {}, lossAfter(3000, 3000));
  const all = results([run("good", { history: lossAfter(1).history }), failed], { findings: [finding(failed)] });
  await writeOutput(folder, all, new Map([[failed.replay, "{}"]]));
  const back = await readOutput(folder);
  expect(back.results.runs.map((one) => Boolean(one.history))).toEqual([false, true]);
  await writeOutput(at("again"), back.results, back.replays);
  expect(JSON.parse(read("again/results.json"))).toEqual(JSON.parse(read("results.json")));
  rmSync(at(failed.replay));
  await expect(readOutput(folder)).rejects.toThrow("bad.json");
});

test.each([
  [undefined, "Cannot read"],
  ['{"formatVersion": 1, "ru', "Cannot read"],
  ["null", "is not the output"],
  ['{"formatVersion": 2}', "newer"],
  [JSON.stringify(results([run("a", { replay: "replays/../x.json" })])), "runs.0.replay"],
])("refuses to read %s", async (text, message) => {
  if (text) writeFileSync(at("results.json"), text);
  await expect(readOutput(folder)).rejects.toSatisfy(
    (error) => error instanceof UsageError && error.message.includes(message),
  );
});
