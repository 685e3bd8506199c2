// Repeats each check in the table of docs/third-party.md, and compares what it finds with what the table says.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { GUARANTEE_NAMES } from "../harness/model/guarantees.js";
import type { Results } from "../harness/model/results.js";
import { packagePath } from "../harness/system/package.js";

const { args: words } = new Command("third-party")
  .argument("[names...]", "only the configs whose paths contain one of these")
  .parse();

/** The rows of the table whose first column is `check`, each by its column headings. */
function rowsOf(page: string): Record<string, string | undefined>[] {
  const table = page.split("\n\n").find((block) => /^\| check +\|/.test(block)) ?? "";
  const [headings = [], , ...rows] = table
    .split("\n")
    .map((line) => line.split("|").map((cell) => cell.replace(/[`*]/g, "").trim()));
  return rows.map((cells) => Object.fromEntries(headings.map((heading, index) => [heading, cells[index]])));
}

function agrees(row: Record<string, string | undefined>): boolean {
  const [config = "", ...flags] = row.check?.split(" ") ?? [];
  const out = join("reports", "third-party", config.replace(/\.\w+$/, "").replace("/", "-"));
  const command = ["check", packagePath("fixtures/third-party", config), "--out", out, ...flags];
  const { status } = spawnSync(process.execPath, [packagePath("dist/harness/cli/main.js"), ...command], {
    stdio: "inherit",
  });
  if (status === 2 || status === null) return false;
  const { verdict, findings, partial }: Results = JSON.parse(readFileSync(join(out, "results.json"), "utf8"));
  const violated = (name: string): boolean => findings.some(({ guarantee }) => guarantee === name);
  // A check that was not run to its end has a dash for its verdict, and for each guarantee that it left open.
  const stated = GUARANTEE_NAMES.filter((name) => row[name] === "held" || row[name] === "violated");
  return (
    !partial &&
    [verdict, "-"].includes(row.verdict ?? "") &&
    stated.every((name) => violated(name) === (row[name] === "violated"))
  );
}

const outcomes = rowsOf(readFileSync(packagePath("docs/third-party.md"), "utf8"))
  .filter(({ check }) => words.length === 0 || words.some((word) => check?.includes(word)))
  .map((row) => ({ check: row.check, right: agrees(row) }));
for (const { check, right } of outcomes) console.log(`${right ? "as stated" : "DIFFERENT"}  ${check}`);
if (outcomes.length === 0) console.error(`docs/third-party.md has no check named ${words.join(" or ")}.`);
process.exit(outcomes.length > 0 && outcomes.every(({ right }) => right) ? 0 : 1);
