// The report in real Chromium, opened from a file as a downloaded artifact would be.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, chromium, type Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { writeOutput } from "../../harness/explore/output.js";
import type { Results } from "../../harness/model/results.js";
import { failedRun, finding, lossAfter, recorder, results, run } from "../unit/report/samples.js";

const folder = mkdtempSync(join(tmpdir(), "report-"));
const file = join(folder, "index.html");
let browser: Browser;
let page: Page;
let complaints: string[];

beforeAll(async () => {
  const find = "command -v google-chrome || command -v chromium || command -v chromium-browser";
  browser = await chromium.launch({ executablePath: execFileSync("sh", ["-c", find], { encoding: "utf8" }).trim() });
});
afterEach(async () => {
  await page.context().close();
  expect(complaints).toEqual([]);
});
afterAll(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

async function open(all: Results, hash = "", options = {}) {
  await writeOutput(folder, all, new Map());
  page = await (await browser.newContext(options)).newPage();
  page.setDefaultTimeout(10_000);
  complaints = [];
  page.on("console", (message) => complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("request", (request) => request.url().startsWith(pathToFileURL(file).href) || complaints.push(request.url()));
  await page.goto(pathToFileURL(file).href + hash);
}

const visible = (selector: string) => page.locator(selector).filter({ visible: true });
const sees = (selector: string, text: string | RegExp) => visible(selector).filter({ hasText: text }).first().waitFor();

function check(loss = lossAfter(0)) {
  const failed = failedRun("sweep/2", { cell: { point: "after mark", fault: "kill" } }, loss);
  const passed = run("sweep/1", { cell: { point: "before mark", fault: "kill" } });
  return results([passed, failed], {
    command: "check",
    subject: "orders",
    verdict: "fail",
    coverage: { points: 3, tried: 2 },
    findings: [finding(failed, { id: "order/old", status: "known" }), finding(failed)],
    resolved: ["intact/gone"],
    kinds: [{ kind: "stale-leader", state: "not-tested", note: "no timers.leaseMs" }],
  });
}

test("a finding opens on its guilty step, with the cause, the remedy and a command to copy", async () => {
  await open(check(), "", { permissions: ["clipboard-read", "clipboard-write"] });
  await sees("h1", "Check of orders: failed");
  await sees(".finding:first-of-type", /new.*agg-1 v1 was lost.*Mark an event only after/);
  await sees(".resolved", "intact/gone");
  await sees("#untested", "no timers.leaseMs");
  await sees(".selected-row", /Step 4.*guilty.*UPDATE outbox.*marked one/s);
  await sees(".trail", /committed.*claim.*UPDATE.*kill a.*Not in kafka/s);
  expect(await page.locator(".lane-heads .lanes > span").allTextContents()).toEqual([
    "writer",
    "Postgres",
    "relay a",
    "Kafka",
  ]);
  await page.getByRole("button", { name: "Copy" }).first().click();
  await sees("button", "Copied");
  expect(await page.evaluate("navigator.clipboard.readText()")).toBe(
    `npx outbox-crashtest replay ${folder}/replays/sweep-2.json`,
  );
});

test("idle polls are folded, the keyboard walks the diagram, and a step can be linked to", async () => {
  await open(check(), "#run=sweep%2F2");
  await sees(".row.fold", "idle polls (2 steps)");
  expect(await visible('[data-id="step-1"]').count()).toBe(0);
  await visible('[data-id="step-4"]').click();
  await page.keyboard.press("ArrowUp");
  await sees(".selected-row", /Step 3.*SELECT \* FROM outbox/s);
  await page.waitForURL(/at=step-3$/);
  await page.goto(page.url().replace("step-3", "step-1"));
  await page.reload();
  await sees(".row.selected.idle", "SELECT");
});

test("a cell opens its run, and the filters are still set on the way back", async () => {
  await open(check());
  await page.getByRole("searchbox").fill("marks-early");
  await expect.poll(() => page.locator(".runs strong").allTextContents()).toEqual(["sweep/2"]);
  await page.getByRole("link", { name: "kill, before mark: passed" }).focus();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await sees("h1", "sweep/2: failed");
  await page.keyboard.press("Escape");
  await sees("h1", "Check of orders");
  expect(await page.getByRole("searchbox").inputValue()).toBe("marks-early");
  expect(await page.locator(":focus").getAttribute("aria-label")).toBe("kill, after mark: failed");
  await page.getByRole("link", { name: "kill, before mark: passed" }).click();
  await sees(".notice", "only a summary");
});

test("the 50 repeats of 300 sends stand out, and one can be followed", async () => {
  const record = recorder();
  const events = Array.from({ length: 250 }, (_, index) => record.stage((index % 25) + 1));
  record.kill(events.slice(0, 50).map(record.publish)[49], "after");
  events.forEach(record.publish);
  record.history.series.push({ name: "slot lag", unit: "bytes", points: [[900, 4096]] });
  await open(results([run("crash", { history: record.history })]), "#run=crash");
  await page.getByRole("img", { name: "slot lag: highest 4,096 bytes" }).waitFor();
  expect([await page.locator("button.first").count(), await page.locator("button.repeat").count()]).toEqual([250, 50]);
  await page.getByRole("button", { name: "agg-3 v2: repeat" }).click();
  await sees(".trail", /agg-3 v2.*publish.*kill a.*publish.*2 sends in kafka/s);
});

test("an expected violation looks like neither a pass nor a failure", async () => {
  const runs = [run("good"), failedRun("bad"), failedRun("dual", { verdict: "pass", expected: ["no-loss"] })];
  await open(results(runs, { verdict: "fail" }));
  await sees("#failures", "agg-1 v1 was lost");
  expect(await page.locator(".runs .badge").allTextContents()).toEqual([
    "✕ failed",
    "✓ passed",
    "◆ broken as expected",
  ]);
});

test("markup in payloads, SQL, names and logs is shown as text", async () => {
  const odd = `</script></noscript></title><!--<img src="x" onerror="console.log(1)">'&amp;`;
  const loss = lossAfter(0);
  Object.assign(loss.history.steps[3], { statement: odd, detail: odd, reply: odd });
  Object.assign(loss.history.events[0], { payload: odd, label: odd });
  loss.history.output[0].text = odd;
  loss.violation.message = odd;
  const failed = failedRun(odd, { claim: odd, actions: [odd], cell: { point: odd, fault: odd } }, loss);
  await open({ ...check(), subject: odd, runs: [failed], findings: [finding(failed)], leftOut: [odd] });
  await page.locator("summary").click();
  for (const place of ["h1", ".cause", ".said", ".output", ".trail pre", ".grid th"]) await sees(place, odd);
  await page.getByRole("link", { name: "Open the whole run" }).click();
  await sees(".plan", odd);
  expect(await page.title()).toContain(odd);
  expect(await page.locator("img").count()).toBe(0);
});

test("a narrow, dark window needs no sideways scrolling", async () => {
  await open(check(), "", { viewport: { width: 360, height: 700 }, colorScheme: "dark" });
  const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
  for (const hash of ["", "run=sweep/2"]) {
    await page.evaluate(`location.hash = "${hash}"`);
    await sees(hash ? ".run .row.guilty" : ".row.guilty", "UPDATE");
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
  }
  const dark = await background();
  await page.getByRole("button", { name: "Theme" }).click();
  await sees("button", "Theme: light");
  expect(await background()).not.toBe(dark);
});

test("with scripts off, the verdict and the findings are still there", async () => {
  await open(check(), "", { javaScriptEnabled: false });
  expect(await page.locator("pre").innerText()).toMatch(/FAIL.*agg-1 v1 was lost/s);
});

test("5,000 runs, one of them of 100,000 events, fit in 20 MB and keep the guilty step", async () => {
  const all = check(lossAfter(50_000, 50_000));
  for (let index = 2; index < 5000; index++) {
    const cell = { point: `point ${index >> 4}`, fault: `fault ${index % 16}` };
    all.runs.push((index % 5 ? run : failedRun)(`more/${index}`, { cell }));
  }
  await open(all);
  expect(statSync(file).size).toBeLessThan(20e6);
  await sees(".notice", "of 300,005 steps");
  await sees(".selected-row", /Step 150004.*guilty/);
  await sees(".trail", "Following agg-1 v1");
});
