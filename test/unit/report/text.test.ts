import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { renderJunit } from "../../../harness/report/junit.js";
import { renderMarkdown } from "../../../harness/report/markdown.js";
import { replayCommand } from "../../../harness/report/phrases.js";
import { findingLines, plain, runLine, summaryLines } from "../../../harness/report/terminal.js";
import { failedRun, finding, results, run } from "./samples.js";

const count = (xml: string, tag: string) => xml.split(`<${tag} `).length - 1;

test("plain text cannot steer a terminal", () => {
  expect(plain("\x1b[31mred\x1b[0m\r\n\x1b]0;title\x07a\0\x9b\u202e\té😀\ud800")).toBe("red\na\té😀\ufffd");
});

test("a run's line labels an expected violation and explains a failure", () => {
  expect(runLine(run("ok"), false)).toBe("PASS  ok  kafka: 300 sends, 250 distinct  (0.41 s)");
  expect(runLine(run("ok"), true)).toContain("\x1b[32mPASS");
  expect(runLine(failedRun("dual", { verdict: "pass", expected: ["no-loss"] }), false)).toContain(
    "broken on purpose: violates no-loss",
  );
  const facts = [{ says: "300 sends", holds: false, observed: "299\n::error::x" }];
  const lines = runLine(failedRun("bad", { facts }), false).split("\n");
  expect(lines[1]).toContain("no-loss: agg-1 v1 was lost");
  expect(lines[2]).toContain("does not hold: 300 sends");
  expect(lines[3].trim()).toBe("| ::error::x)");
});

test("a check's summary says what was found, survived and not tested", () => {
  const failed = failedRun("bad");
  const kinds = [
    { kind: "spends-retries", state: "tested", note: "a 12 s outage" },
    { kind: "stale-leader", state: "not-tested", note: "no timers.leaseMs" },
  ];
  const fields = { command: "check", verdict: "fail", coverage: { points: 42, tried: 40 }, resolved: ["order/x"] };
  const summary = summaryLines(results([failed], { ...fields, kinds, findings: [finding(failed)] }), "out", false);
  for (const part of [
    "tried 40 of 42",
    "Survived:\n  - spends-retries: a 12 s outage",
    "Not tested:\n  - stale-leader",
  ]) {
    expect(summary).toContain(part);
  }
  expect(summary).toMatch(/1 new, 0 known, 1 resolved.*FAIL.*Report: out\/index.html$/s);
  expect(findingLines(finding(failed), "out", false)).toMatch(/Mark an event.*4 of 5.*replay out\/replays\/bad.json$/s);
});

test.each(["reports", "my reports", "it's $HOME `id` *"])("a shell reads back the replay path in %s", (folder) => {
  const command = replayCommand(folder, "replays/x.json").replace("npx outbox-crashtest replay", "printf %s");
  expect(execFileSync("sh", ["-c", command], { encoding: "utf8" })).toBe(`${folder}/replays/x.json`);
});

test("JUnit agrees with the verdict, whatever the runs and findings", () => {
  const verdict = fc.constantFrom("pass", "fail", "inconclusive");
  const statuses = fc.array(fc.constantFrom("new", "known", "waived"), { maxLength: 2 });
  const property = fc.property(
    fc.constantFrom("run", "check"),
    verdict,
    fc.array(verdict),
    statuses,
    (command, whole, parts, found) => {
      const runs = parts.map((part, index) => run(`r${index}`, { verdict: part }));
      const findings = found.map((status) => finding(failedRun("f"), { status }));
      const xml = renderJunit(results(runs, { command, verdict: whole, findings }), "out");
      expect(count(xml, "failure") > 0 ? "fail" : count(xml, "error") > 0 ? "inconclusive" : "pass").toBe(whole);
      expect(xml).toContain(`tests="${count(xml, "testcase")}" failures="${count(xml, "failure")}"`);
    },
  );
  fc.assert(property, { seed: 1 });
});

test("in a check's JUnit only a new finding fails, and an unreached point is skipped", () => {
  const runs = [failedRun("a"), failedRun("b"), run("c", { verdict: "inconclusive" })];
  const findings = [finding(runs[0]), finding(runs[1], { status: "known" })];
  const tags = (xml: string) => ["failure", "error", "skipped"].map((tag) => count(xml, tag));
  expect(tags(renderJunit(results(runs, { command: "check", verdict: "fail", findings }), "out"))).toEqual([1, 0, 4]);
  expect(tags(renderJunit(results(runs, { verdict: "fail" }), "out"))).toEqual([2, 1, 0]);
});

test("JUnit holds only what XML allows, and text stays text", () => {
  const odd = '<b>"&nbsp;&amp;]]>\0\x1b\ud800\uffff';
  const reason = odd + "😀".repeat(3000);
  const xml = renderJunit(results([run(odd, { verdict: "fail", reason })], { verdict: "fail", subject: odd }), "out");
  expect(xml).not.toMatch(/[^\t\n\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u);
  expect(xml).toContain('name="&lt;b&gt;&quot;&amp;nbsp;&amp;amp;]]&gt;\ufffd\ufffd"');
});

test("Markdown shows markup as text, and fits a step summary", () => {
  const odd = "- <img src=x> [a](http://b) | `c`\n# *d*";
  expect(renderMarkdown(results([run(odd)]), "out")).toContain(
    "| \\- \\<img src=x\\> \\[a\\](http\\://b) \\| \\`c\\` \\# \\*d\\* | pass |",
  );
  const failed = failedRun("bad");
  const findings = Array(5000).fill(finding(failed, { message: "語".repeat(5000) }));
  expect(Buffer.byteLength(renderMarkdown(results([failed], { findings }), "out"))).toBeLessThan(2 ** 20);
});

test("a check that is interrupted before its findings still says how to replay what failed", () => {
  const runs = [failedRun("bad"), run("good")];
  const summary = (partial) => summaryLines(results(runs, { command: "check", partial }), "out", false);
  expect(summary(true)).toContain(`Did not pass:\n  - bad: ${replayCommand("out", runs[0].replay)}\n`);
  expect(summary(false)).not.toContain("Did not pass");
});
