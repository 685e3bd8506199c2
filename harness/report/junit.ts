import { create } from "xmlbuilder2";
import { GUARANTEE_NAMES } from "../model/guarantees.js";
import type { Finding, Hazard, Results, RunResult, Verdict } from "../model/results.js";
import { shorten } from "../model/wording.js";
import {
  caveatsOf,
  expectation,
  findingName,
  hazardLine,
  measured,
  outcomeOf,
  problemsOf,
  replayCommand,
  replayRate,
  sendCounts,
  titleOf,
} from "./phrases.js";
import { oneLine, plain } from "./terminal.js";

type Status = "passed" | "failure" | "error" | "skipped";

interface Case {
  group: string;
  name: string;
  durationMs: number;
  status: Status;
  /** The first line is the case's message. */
  lines: string[];
}

const STATUS: Record<Verdict, Status> = { pass: "passed", fail: "failure", inconclusive: "error" };

function runCase(run: RunResult, { command }: Results, folder: string): Case {
  const base = { group: command === "check" ? "runs" : "scenarios", name: run.scenario, durationMs: run.durationMs };
  if (run.verdict === "pass") {
    const expected = outcomeOf(run) === "expected" ? [expectation(run), ...problemsOf(run)] : [];
    return { ...base, status: "passed", lines: [...expected, sendCounts(run), ...run.measurements.map(measured)] };
  }
  const lines = [...problemsOf(run).slice(0, 20), replayCommand(folder, run.replay)];
  if (command !== "check") return { ...base, status: STATUS[run.verdict], lines };
  // One bug fails hundreds of a check's runs. Its finding is the one failure.
  const why = run.verdict === "fail" ? ["Shows a violation, which is judged as a finding."] : [];
  return { ...base, status: "skipped", lines: [...why, ...lines] };
}

function findingCase(finding: Finding, folder: string): Case {
  const isNew = finding.status === "new";
  const message = isNew ? finding.message : `A ${finding.status} finding: ${finding.message}`;
  const lines = [message, `Remedy: ${finding.remedy}`, replayRate(finding), replayCommand(folder, finding.replay)];
  return { group: "findings", name: findingName(finding), durationMs: 0, status: isNew ? "failure" : "skipped", lines };
}

function hazardCase(hazard: Hazard): Case {
  const status = hazard.value > (hazard.limit ?? hazard.value) ? "failure" : "skipped";
  return { group: "hazards", name: hazard.name, durationMs: 0, status, lines: [hazardLine(hazard)] };
}

function untestedCases({ command, guarantees, kinds, leftOut }: Results): Case[] {
  const untested: [name: string, why: string | undefined][] = [
    ...GUARANTEE_NAMES.filter((name) => command === "check" && guarantees[name].state === "not-tested").map(
      (name): [string, string | undefined] => [name, guarantees[name].why],
    ),
    ...kinds
      .filter(({ state }) => state === "not-tested")
      .map(({ kind, note }): [string, string | undefined] => [kind, note]),
    ...leftOut.map((text): [string, string] => [shorten(text, 200), text]),
  ];
  return untested.map(([name, why]) => ({
    group: "not-tested",
    name,
    durationMs: 0,
    status: "skipped",
    lines: [why ?? "Not tested."],
  }));
}

/** A CI server must reach the same verdict from this file as the exit status gives. */
function agreeWithVerdict(cases: Case[], results: Results): Case[] {
  const wanted = STATUS[results.verdict];
  const tooHarsh = (status: Status): boolean =>
    (status === "failure" && wanted !== "failure") || (status === "error" && wanted === "passed");
  const agreed = cases.map(
    (one): Case => (tooHarsh(one.status) ? { ...one, status: wanted === "error" ? "error" : "skipped" } : one),
  );
  if (agreed.some(({ status }) => status === wanted)) return agreed;
  const lines = [...caveatsOf(results), `The verdict is ${results.verdict}.`];
  return [{ group: "verdict", name: titleOf(results), durationMs: 0, status: wanted, lines }, ...agreed];
}

/** xmlbuilder2 takes `&name;` for an entity and lets it through, so text must arrive with `&` escaped. */
function literal(text: string): string {
  return text.replaceAll("&", "&amp;");
}

export function renderJunit(results: Results, folder: string): string {
  const cases = agreeWithVerdict(
    [
      ...results.findings.map((finding) => findingCase(finding, folder)),
      ...results.runs.map((run) => runCase(run, results, folder)),
      ...(results.hazards ?? []).map(hazardCase),
      ...untestedCases(results),
    ],
    results,
  );
  const count = (status: Status): number => cases.filter((one) => one.status === status).length;
  const time = (ms: number): string => (ms / 1000).toFixed(3);
  const attribute = (text: string): string => literal(shorten(oneLine(text), 1000).replace(/\p{Cs}/gu, ""));
  const totals = {
    tests: cases.length,
    failures: count("failure"),
    errors: count("error"),
    time: time(results.durationMs),
  };
  const suite = create({ version: "1.0", encoding: "UTF-8" })
    .ele("testsuites", { name: "outbox-crashtest", ...totals })
    .ele("testsuite", {
      name: attribute(titleOf(results)),
      ...totals,
      skipped: count("skipped"),
      timestamp: attribute(results.startedAt.slice(0, 19)),
    });
  const properties = suite.ele("properties");
  for (const [name, value] of Object.entries({ seed: results.seed, provider: results.provider, ...results.versions })) {
    properties.ele("property", { name: attribute(name), value: attribute(String(value)) });
  }
  for (const { group, name, durationMs, status, lines } of cases) {
    const classname = attribute(`${results.subject ?? "outbox-crashtest"}.${group}`);
    const node = suite.ele("testcase", { classname, name: attribute(name), time: time(durationMs) });
    const message = attribute(lines[0] ?? "");
    const text = literal(plain(lines.map((line) => shorten(line, 4000)).join("\n")));
    if (status === "passed") node.ele("system-out").txt(text);
    else if (status === "skipped") node.ele("skipped", { message }).txt(text);
    else node.ele(status, { message, type: status === "failure" ? "violation" : "inconclusive" }).txt(text);
  }
  return `${suite.end({ prettyPrint: true })}\n`;
}
