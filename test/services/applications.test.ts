// Staging through an application, in each way that a config allows, and waiting for consumers.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import type { Results } from "../../harness/index.js";

let results: Results;
const runOf = (name: string) => results.runs.find(({ scenario }) => scenario === name);

beforeAll(() => {
  const out = mkdtempSync(join(tmpdir(), "applications-"));
  const command = ["dist/harness/cli/main.js", "run", "test/data/applications/scenarios.ts", "--out", out];
  spawnSync(process.execPath, command, { stdio: ["ignore", "ignore", "inherit"] });
  results = JSON.parse(readFileSync(join(out, "results.json"), "utf8"));
  rmSync(out, { recursive: true });
});

test.each(["once", "lines", "in-relay"])("%s: each transaction's end is known, even when no answer came", (way) => {
  expect(runOf(`every-end/${way}`)).toMatchObject({ verdict: "pass", facts: [{ holds: true }, { holds: true }] });
});

test.each(["once", "lines", "in-relay"])("%s: the payload is checked", (way) => {
  expect(runOf(`every-end/${way}`)?.guarantees.intact.state).toBe("held");
});

test("a loss does not read as a stall because the application was slow to start", () => {
  expect(runOf("slow-start")).toMatchObject({ verdict: "pass", violations: [{ guarantee: "no-loss" }] });
});

test("a COMMIT that its application gave up on is not taken for a rollback while it can still land", () => {
  expect(runOf("given-up")).toMatchObject({ verdict: "pass", facts: [{ holds: true }, { holds: true }] });
});

test("a consumer that is slow to apply a redelivery is still caught", () => {
  expect(runOf("slow-consumer")).toMatchObject({ verdict: "pass", violations: [{ guarantee: "effects-once" }] });
});
