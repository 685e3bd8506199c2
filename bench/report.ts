// Measures the report of a large check: node dist/bench/report.js FOLDER, where FOLDER holds a failing check's output.
// Its runs are repeated until there are 5,000.
import { execFileSync } from "node:child_process";
import { mkdtemp, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, chromium } from "playwright-core";
import { readOutput, writeOutput } from "../harness/explore/output.js";
import type { RunResult } from "../harness/model/results.js";

const RUNS = 5000;
const OPENINGS = 5;

const { results, replays } = await readOutput(process.argv[2] ?? "reports");
const failing = results.runs.filter((run) => run.verdict === "fail" && run.history);
if (results.findings.length === 0 || failing.length === 0) throw new Error("Give the output of a check with a finding");

function repeated(source: RunResult[]): RunResult[] {
  const copies = Array.from({ length: RUNS - results.runs.length }, (_, index): RunResult => {
    const run = source[index % source.length] as RunResult;
    const round = Math.floor(index / source.length);
    const cell = run.cell && { ...run.cell, point: `${run.cell.point} (${round})` };
    return { ...run, scenario: `${run.scenario}/${round}`, cell };
  });
  return [...results.runs, ...copies];
}

/** From asking for the file until the first finding's diagram is there. */
async function openingMs(browser: Browser, file: string): Promise<number> {
  const page = await browser.newPage();
  const began = performance.now();
  await page.goto(pathToFileURL(file).href);
  await page.locator(".diagram").waitFor();
  const ms = performance.now() - began;
  await page.close();
  return ms;
}

const find = "command -v google-chrome || command -v chromium || command -v chromium-browser";
const browser = await chromium.launch({
  executablePath: execFileSync("sh", ["-c", find], { encoding: "utf8" }).trim(),
});
const folder = await mkdtemp(join(tmpdir(), "report-bench-"));
try {
  for (const runs of [repeated(results.runs), repeated(failing)]) {
    const began = performance.now();
    await writeOutput(folder, { ...results, runs }, replays);
    const writingMs = Math.round(performance.now() - began);
    const file = join(folder, "index.html");
    const times: number[] = [];
    while (times.length < OPENINGS) times.push(Math.round(await openingMs(browser, file)));
    console.log({
      runs: runs.length,
      failing: runs.filter((run) => run.verdict === "fail").length,
      megabytes: Number(((await stat(file)).size / 1e6).toFixed(1)),
      writingMs,
      openingMs: times.sort((a, b) => a - b),
    });
  }
} finally {
  await browser.close();
  await rm(folder, { recursive: true });
}
