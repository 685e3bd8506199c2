import type { VNode } from "preact";
import type { Results } from "../../model/results.js";
import { plural, seconds } from "../../model/wording.js";
import type { PageData } from "../html.js";
import { caveatsOf, findingTally, hazardLine, OUTCOME_WORDS, outcomeOf, runTally, titleOf } from "../phrases.js";
import { Coverage } from "./coverage.js";
import { Failures, Findings, failuresOf } from "./findings.js";
import { Guarantees } from "./guarantees.js";
import { Kinds, NotTested, untestedCount } from "./kinds.js";
import { Badge, Measurements, Sign } from "./parts.js";
import { hrefOf } from "./route.js";
import { RunList } from "./run-list.js";

export function sectionsOf(results: Results): [id: string, title: string][] {
  const sections: [id: string, title: string, count: number][] = [
    ["findings", "Findings", results.findings.length + results.resolved.length],
    ["failures", "What went wrong", failuresOf(results).length],
    ["untested", "Not tested", untestedCount(results)],
    ["coverage", "Coverage", results.runs.filter((run) => run.cell).length],
    ["kinds", "Kinds", results.kinds.length],
    ["runs", "Runs", results.runs.length],
  ];
  return sections.filter(([, , count]) => count > 0).map(([id, title]) => [id, title]);
}

function gist(results: Results): string {
  const { command, verdict, findings, resolved } = results;
  if (command !== "check") return `${runTally(results)}.`;
  if (findings.some(({ status }) => status !== "new") || resolved.length > 0)
    return `Findings: ${findingTally(results)}.`;
  if (findings.length > 0) return `${plural(findings.length, "finding")} in ${plural(results.runs.length, "run")}.`;
  return verdict === "pass" ? `No violation in ${plural(results.runs.length, "run")}.` : `${runTally(results)}.`;
}

function Verdict({ results }: { results: Results }): VNode {
  const { verdict, coverage, kinds, leftOut } = results;
  const expected = results.runs.filter((run) => outcomeOf(run) === "expected").length;
  const untestedKinds = kinds.filter(({ state }) => state === "not-tested").length;
  const gaps = [
    untestedKinds > 0 && `${untestedKinds} of ${kinds.length} kinds of fault not tested`,
    leftOut.length > 0 && `${leftOut.length} left out`,
  ].filter(Boolean);
  return (
    <header class={`verdict ${verdict}`}>
      <Sign tone={verdict} />
      <div>
        <h1>
          {titleOf(results)}: <span class="toned">{OUTCOME_WORDS[verdict]}</span>
        </h1>
        <p>
          {gist(results)} {coverage && `Tried ${coverage.tried} of ${coverage.points} pairs of a point and a fault. `}
          {gaps.length > 0 && <a href={hrefOf({ section: "untested" })}>{gaps.join(", ")}.</a>}
        </p>
        {caveatsOf(results).map((caveat) => (
          <p key={caveat} class="caveat">
            {caveat}
          </p>
        ))}
        {results.hazards?.map((hazard) => (
          <p key={hazard.name} class="caveat">
            Hazard: {hazardLine(hazard)}
          </p>
        ))}
        {expected > 0 && (
          <p>
            <Badge tone="expected">{OUTCOME_WORDS.expected}</Badge> marks a run whose subject is broken on purpose. It
            passes by showing the violation.
          </p>
        )}
        <p class="muted small">
          Seed {results.seed} · provider {results.provider} · {seconds(results.durationMs)}
        </p>
      </div>
    </header>
  );
}

export function Overview({ results, folder }: PageData): VNode {
  const list = <RunList results={results} />;
  const isCheck = results.command === "check";
  return (
    <>
      <Verdict results={results} />
      <Guarantees states={results.guarantees} runs={results.runs} findings={results.findings} />
      <Findings results={results} folder={folder} />
      <Failures results={results} folder={folder} />
      {!isCheck && list}
      <NotTested results={results} />
      <Measurements of={results.measurements} />
      <Coverage results={results} />
      <Kinds results={results} />
      {isCheck && list}
    </>
  );
}
