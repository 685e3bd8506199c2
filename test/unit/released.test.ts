// Files that the first release wrote. A later format may add to what they say, but must lose none of it.
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { create } from "xmlbuilder2";
import { readAccepted } from "../../harness/campaign/accepted.js";
import { findReplays } from "../../harness/campaign/saved-replays.js";
import { merge } from "../../harness/explore/merge.js";
import { readOutput } from "../../harness/explore/output.js";
import { parseReplay } from "../../harness/model/replay.js";
import { renderHtml } from "../../harness/report/html.js";
import { renderJson } from "../../harness/report/json.js";
import { renderJunit } from "../../harness/report/junit.js";
import { renderMarkdown } from "../../harness/report/markdown.js";
import { packagePath } from "../../harness/system/package.js";
import { folderWith } from "./config/folder.js";

const FINDING = "no-loss/marks-early";
const STORY = "before the broker had acked it";
const released = (name) => packagePath("test/data/released", name);

async function shard(index) {
  const files = JSON.parse(gunzipSync(readFileSync(released(`shard-${index}.json.gz`))).toString());
  const folder = folderWith(files);
  return { folder, files, stored: JSON.parse(files["results.json"]), ...(await readOutput(folder)) };
}

const merged = async (options = {}) => merge([await shard(2), await shard(1)], options);

/** What the page unpacks from one of its blocks. */
function blockOf(html, id) {
  const packed = new RegExp(`<script type="application/gzip" id="${id}">([^<]*)<`).exec(html)?.[1] ?? "";
  return JSON.parse(gunzipSync(Buffer.from(packed, "base64")).toString());
}

test.each([
  ["check-lock-step", "lock-step", "config"],
  ["scenario-lock-step", "lock-step", "scenario"],
  ["scenario-free", "free", "scenario"],
])("the replay file %s opens whole", (name, mode, source) => {
  const text = readFileSync(released(`replays/${name}.json`), "utf8");
  const replay = parseReplay(text, name);
  expect(replay).toMatchObject(JSON.parse(text));
  expect(replay.plan.mode).toBe(mode);
  expect(replay.source).toHaveProperty(source);
  expect(replay.schedule.length > 0).toBe(mode === "lock-step");
});

test.each([
  [1, 31],
  [2, 18],
])("shard %i opens whole, with its histories and its %i replays", async (index, runs) => {
  const { folder, files, stored, results, replays } = await shard(index);
  // Each run that was left to other shards now has its part beside its name.
  const leftToOthers = stored.shard.leftToOthers.map((name) => ({ name, part: name.split("/")[0] }));
  expect(results).toMatchObject({ ...stored, shard: { ...stored.shard, leftToOthers } });
  expect(results.runs.filter(({ history }) => history?.steps.length)).toHaveLength(2);
  expect(replays.size).toBe(runs);
  for (const [path, text] of replays) expect(parseReplay(text, path)).toMatchObject(JSON.parse(files[path]));
  expect(await findReplays(folder)).toHaveLength(runs);
});

test("the shards merge into the failing check that they were", async () => {
  const { results, replays } = await merged();
  expect(results).toMatchObject({ verdict: "fail", coverage: { points: 71, tried: 35 } });
  expect(results.findings).toMatchObject([{ id: FINDING, status: "new" }]);
  expect(results.guarantees["no-loss"].state).toBe("violated");
  expect(results.runs).toHaveLength(42);
  expect([...replays.keys()].sort()).toEqual(results.runs.map(({ replay }) => replay).sort());
});

test("the baseline file opens whole, and accepts its finding", async () => {
  const baseline = released("baseline.json");
  expect(await readAccepted({ baseline })).toMatchObject(JSON.parse(readFileSync(baseline, "utf8")).accepted);
  expect((await merged({ baseline })).results.findings).toMatchObject([{ id: FINDING, status: "known" }]);
});

test.each([
  ["a shard", () => shard(1)],
  ["the merged shards", merged],
])("every report of %s shows the finding and its history", async (_, open) => {
  const { results } = await open();
  const place = results.runs.findIndex(({ scenario }) => scenario === results.findings[0].run);
  const { events, faults, steps, sinks } = results.runs[place].history;
  expect(faults.map(({ action }) => action.do)).toContain("kill");

  const html = renderHtml(results, "reports", { script: "", style: "" });
  expect(blockOf(html, "results").results.findings).toMatchObject([{ id: FINDING }]);
  expect(blockOf(html, `run-${place}`).history).toMatchObject({ events, faults, steps, sinks });

  const junit = create(renderJunit(results, "reports")).root();
  const failures = junit.filter(({ node }) => node.nodeName === "failure", false, true);
  expect(failures.map(({ node }) => node.textContent).join()).toContain(STORY);

  expect(renderMarkdown(results, "reports")).toContain(STORY);

  const again = await readOutput(folderWith({ ...(await shard(1)).files, "results.json": renderJson(results) }));
  expect(again.results.runs[place].history).toMatchObject({ events, faults, steps, sinks });
});
