import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Results, RunResult } from "../../model/results.js";
import { seconds } from "../../model/wording.js";
import { expectation, OUTCOME_WORDS, OUTCOMES, type Outcome, outcomeOf, problemsOf, sendCounts } from "../phrases.js";
import { Badge, Section, SIGNS } from "./parts.js";
import { hrefOf, type Routed } from "./route.js";

function searchText(run: RunResult): string {
  const violations = run.violations.flatMap(({ kind, cause }) => [kind, cause]);
  const tested = Object.entries(run.guarantees).flatMap(([name, { under = [] }]) =>
    under.length > 0 ? [name, ...under] : [],
  );
  return [
    ...Object.keys(run.sinks),
    ...(run.brokers ?? []),
    ...run.actions,
    ...tested,
    run.scenario,
    run.claim,
    run.cell?.point,
    run.cell?.fault,
    ...violations,
    ...problemsOf(run),
    ...(run.exposes ?? []),
  ]
    .join(" ")
    .toLowerCase();
}

function RunItem({ run, outcome }: { run: RunResult; outcome: Outcome }): VNode {
  const says = run.verdict === "pass" ? run.claim : problemsOf(run)[0];
  return (
    <li>
      <a href={hrefOf({ run: run.scenario })} class={outcome}>
        <span>
          <Badge tone={outcome}>{OUTCOME_WORDS[outcome]}</Badge>
        </span>
        <span>
          <strong>{run.scenario}</strong>{" "}
          {outcome === "expected" && <span class="toned small">{expectation(run)}</span>}
          {says && <span class="says muted">{says}</span>}
        </span>
        <span class="muted small counts">{sendCounts(run)}</span>
        <span class="muted small counts">{seconds(run.durationMs)}</span>
      </a>
    </li>
  );
}

export function RunList({
  results: { runs, command, findings },
  route,
  amend,
}: { results: Results } & Routed): VNode | null {
  const { filter: query = "", only } = route;
  const limit = Number(route.runs) || (command === "check" ? 25 : 200);
  const outcomes = useMemo(() => new Map(runs.map((run) => [run, outcomeOf(run, findings)])), [runs, findings]);
  const texts = useMemo(() => new Map(runs.map((run) => [run, searchText(run)])), [runs]);
  // Passes stay in their own order, so that a broken counterpart sits beside its correct twin.
  const ordered = useMemo(
    () => ["fail", "inconclusive", "pass"].flatMap((verdict) => runs.filter((run) => run.verdict === verdict)),
    [runs],
  );
  if (runs.length === 0) return null;
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const hasWords = (text: string): boolean => words.every((word) => text.includes(word));
  const matching = words.length > 0 ? ordered.filter((run) => hasWords(texts.get(run) ?? "")) : ordered;
  const shown = matching.filter((run) => only === undefined || outcomes.get(run) === only);
  return (
    <Section id="runs" title="Runs">
      <div class="toolbar">
        <input
          type="search"
          aria-label="Filter runs"
          placeholder="Filter by name, sink, fault, guarantee or kind"
          value={query}
          onInput={(event) => amend({ filter: event.currentTarget.value || undefined })}
        />
        <button type="button" aria-pressed={only === undefined} onClick={() => amend({ only: undefined })}>
          all {matching.length}
        </button>
        {OUTCOMES.filter((outcome) => runs.some((run) => outcomes.get(run) === outcome)).map((outcome) => (
          <button key={outcome} type="button" aria-pressed={only === outcome} onClick={() => amend({ only: outcome })}>
            {SIGNS[outcome]} {OUTCOME_WORDS[outcome]} {matching.filter((run) => outcomes.get(run) === outcome).length}
          </button>
        ))}
      </div>
      <ul class="runs card">
        {shown.slice(0, limit).map((run) => (
          <RunItem key={run.scenario} run={run} outcome={outcomes.get(run) ?? run.verdict} />
        ))}
        {shown.length === 0 && <li class="padded muted">No run matches.</li>}
      </ul>
      {shown.length > limit && (
        <button type="button" class="more" onClick={() => amend({ runs: `${limit * 4}` })}>
          Show more of the other {shown.length - limit}
        </button>
      )}
    </Section>
  );
}
