import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findReplays } from "../../../harness/campaign/saved-replays.js";
import { UsageError } from "../../../harness/model/errors.js";
import { packagePath } from "../../../harness/system/package.js";
import { folderWith } from "../config/folder.js";

const REPLAY = readFileSync(packagePath("test/data/released/replays/scenario-lock-step.json"), "utf8");
const RESULTS = JSON.stringify({ formatVersion: 1, verdict: "fail", runs: [] });
const LEDGER = JSON.stringify({ writtenBy: "outbox-crashtest", files: {} });

const namesIn = async (folder) => (await findReplays(folder)).map(({ name }) => name);

async function refusal(folder) {
  const error = await findReplays(folder).catch((error) => error);
  expect(error).toBeInstanceOf(UsageError);
  return error.message;
}

test("replays are found at any depth and in any case, in an order that no locale changes", async () => {
  const names = [".old/x.json", "B.JSON", "a/deep/er.json", "a/z.json", "b.json.json", "folder.json/ä.json"];
  const folder = folderWith({
    ...Object.fromEntries(names.toReversed().map((name) => [name, REPLAY])),
    "README.md": "",
  });
  expect(await namesIn(folder)).toEqual(names);
  expect(await namesIn(`${folder}/`)).toEqual(names);
});

test("a byte-order mark, UTF-16 and Windows line ends give the same replay", async () => {
  const folder = folderWith({
    "clean.json": REPLAY,
    "marked.json": `\uFEFF${REPLAY.replaceAll("\n", "\r\n")}`,
    "wide.json": Buffer.from(`\uFEFF${REPLAY}`, "utf16le"),
  });
  const [clean, ...others] = (await findReplays(folder)).map(({ replay }) => replay);
  expect(clean).toMatchObject(JSON.parse(REPLAY));
  expect(others).toEqual([clean, clean]);
});

test("of an output folder only the replays are taken, even one that is called results.json", async () => {
  const folder = folderWith({
    "shard-1/results.json": RESULTS,
    "shard-1/written.json": LEDGER,
    "shard-1/index.html": "",
    "shard-1/replays/results.json": REPLAY,
    "shard-1/replays/._results.json": "\0\u0005\u0016\u0007",
  });
  expect(await namesIn(folder)).toEqual(["shard-1/replays/results.json"]);
});

test("links are followed, and a circle or a second link adds nothing", async () => {
  const elsewhere = folderWith({ "one.json": REPLAY, "more/two.json": REPLAY });
  const folder = folderWith({});
  symlinkSync(join(elsewhere, "one.json"), join(folder, "a.json"));
  symlinkSync(join(elsewhere, "more"), join(folder, "b"));
  symlinkSync(join(elsewhere, "more"), join(folder, "c"));
  symlinkSync(folder, join(folder, "d"));
  expect(await namesIn(folder)).toEqual(["a.json", "b/two.json"]);
});

test("a broken link is an error, since it may have led to replays", async () => {
  const folder = folderWith({ "a.json": REPLAY });
  symlinkSync(join(folder, "gone"), join(folder, "more"));
  expect(await refusal(folder)).toContain(`${join(folder, "more")} is a link to something that is not there`);
});

test.each([
  ["nothing", {}],
  ["other files", { "notes.txt": "", "deep/a.json.bak": REPLAY }],
  ["results alone", { "results.json": RESULTS, "written.json": LEDGER }],
])("a folder with %s is an error", async (_, files) => {
  const folder = folderWith(files);
  expect(await refusal(folder)).toContain(`there is no replay file (*.json) in ${folder}`);
});

test("a missing folder and a file are each named as such", async () => {
  const folder = folderWith({ "a.json": REPLAY });
  expect(await refusal(join(folder, "gone"))).toContain("there is no folder");
  expect(await refusal(join(folder, "a.json"))).toContain("a.json is not a folder");
});

test.each([
  ["package.json", '{ "name": "orders" }'],
  ["results.json", '{ "tests": 3 }'],
  ["written.json", REPLAY.slice(0, 100)],
  ["empty.json", ""],
])("%s, which is no replay, is an error that names it", async (name, text) => {
  const folder = folderWith({ "a.json": REPLAY, [`deep/${name}`]: text });
  expect(await refusal(folder)).toContain(`${join(folder, "deep", name)} is not a replay file`);
});
