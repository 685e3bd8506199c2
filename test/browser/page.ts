// A browser for one test file. A test fails if its page logs anything or asks for anything but itself.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, chromium, type Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { writeOutput } from "../../harness/explore/output.js";
import type { Results } from "../../harness/model/results.js";

export const folder = mkdtempSync(join(tmpdir(), "report-"));
export const file = join(folder, "index.html");
let browser: Browser;
export let page: Page;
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

export async function open(all: Results, hash = "", options = {}) {
  await writeOutput(folder, all, new Map());
  await visit(file, hash, options);
}

export async function visit(file: string, hash = "", options = {}) {
  page = await (await browser.newContext(options)).newPage();
  page.setDefaultTimeout(10_000);
  complaints = [];
  page.on("console", (message) => complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("request", (request) => request.url().startsWith(pathToFileURL(file).href) || complaints.push(request.url()));
  await page.goto(pathToFileURL(file).href + hash);
}

export const visible = (selector: string) => page.locator(selector).filter({ visible: true });
export const sees = (selector: string, text: string | RegExp) =>
  visible(selector).filter({ hasText: text }).first().waitFor();
