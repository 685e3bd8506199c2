import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { Guarantee } from "../../model/guarantees.js";
import { KINDS } from "../../model/kinds.js";
import type { Finding, Results, RunResult } from "../../model/results.js";
import type { PageData } from "../html.js";
import { OUTCOME_WORDS, problemsOf, remediesOf, replayCommand, replayRate } from "../phrases.js";
import { useDetail } from "./data.js";
import { Badge, Command, Pairs, prose, Section } from "./parts.js";
import { hrefOf, type Selection } from "./route.js";
import { NoHistory, Trace } from "./trace.js";

const STATUSES: Finding["status"][] = ["new", "known", "waived"];
const FAILURES_SHOWN = 20;

interface EvidenceProps {
  results: Results;
  run: string;
  guarantee?: Guarantee;
}

function Evidence({ results, run, guarantee }: EvidenceProps): VNode | null {
  const detail = useDetail(results.runs.findIndex(({ scenario }) => scenario === run));
  const [selection, select] = useState<Selection>({});
  if (detail === "loading") return null;
  if (detail === "absent") return <NoHistory />;
  const violations = detail.violations.filter((one) => guarantee === undefined || one.guarantee === guarantee);
  return <Trace run={run} history={detail.history} violations={violations} selection={selection} select={select} />;
}

/** A diagram is drawn only once it is asked for, since a report may hold many. */
function Card(props: EvidenceProps & { tone: string; open: boolean; children: ComponentChildren }): VNode {
  const [open, setOpen] = useState(props.open);
  return (
    <article class={`finding card ${props.tone}`}>
      <div class="finding-text">
        {props.children}
        <p class="actions">
          <button type="button" aria-expanded={open} onClick={() => setOpen(!open)}>
            {open ? "Hide" : "Show"} the diagram
          </button>
          <a href={hrefOf({ run: props.run })}>Open the whole run</a>
        </p>
      </div>
      {open && <Evidence {...props} />}
    </article>
  );
}

function FindingCard({ results, folder, finding, open }: PageData & { finding: Finding; open: boolean }): VNode {
  const tone = finding.status === "new" ? "fail" : "expected";
  const actions = results.runs.find(({ scenario }) => scenario === finding.run)?.actions ?? [];
  return (
    <Card results={results} run={finding.run} guarantee={finding.guarantee} tone={tone} open={open}>
      <h3>
        <Badge tone={tone}>{finding.status}</Badge> Violates {finding.guarantee}
        {finding.kind && `: ${KINDS[finding.kind]}`} <code class="muted">{finding.id}</code>
      </h3>
      <p class="cause">{finding.message}</p>
      <Pairs
        of={[
          ["Remedy", prose(finding.remedy)],
          ["Smallest run", actions.slice(0, 30).join(" → ") + (actions.length > 30 ? " → …" : "")],
          ["How often", replayRate(finding)],
          ["Replay", <Command key="replay" text={replayCommand(folder, finding.replay)} />],
        ]}
      />
    </Card>
  );
}

export function Findings({ results, folder }: PageData): VNode | null {
  const findings = STATUSES.flatMap((status) => results.findings.filter((finding) => finding.status === status));
  if (findings.length + results.resolved.length === 0) return null;
  const accepted = findings.some(({ status }) => status !== "new");
  return (
    <Section id="findings" title="Findings" note={accepted ? "Only a new finding fails the check." : ""}>
      {findings.map((finding, index) => (
        <FindingCard key={finding.id} results={results} folder={folder} finding={finding} open={index === 0} />
      ))}
      {results.resolved.map((id) => (
        <p key={id} class="card resolved">
          <Badge tone="pass">resolved</Badge> <code>{id}</code> is in the baseline file, and was not found this time.
        </p>
      ))}
    </Section>
  );
}

/** The runs that explain a verdict that no finding explains. */
export function failuresOf({ command, verdict, findings, runs }: Results): RunResult[] {
  if (verdict === "pass" || findings.some(({ status }) => status === "new")) return [];
  const verdicts = command === "check" ? [verdict] : ["fail", "inconclusive"];
  return verdicts.flatMap((wanted) => runs.filter((run) => run.verdict === wanted));
}

export function Failures({ results, folder }: PageData): VNode | null {
  const failures = failuresOf(results);
  if (failures.length === 0) return null;
  const note = failures.length > FAILURES_SHOWN ? `The first ${FAILURES_SHOWN} of ${failures.length} runs.` : "";
  return (
    <Section id="failures" title="What went wrong" note={note}>
      {failures.slice(0, FAILURES_SHOWN).map((run, index) => (
        <Card key={run.scenario} results={results} run={run.scenario} tone={run.verdict} open={index === 0}>
          <h3>
            <Badge tone={run.verdict}>{OUTCOME_WORDS[run.verdict]}</Badge> {run.scenario}
          </h3>
          {problemsOf(run).map((problem) => (
            <p key={problem} class="cause">
              {problem}
            </p>
          ))}
          <Pairs
            of={[
              ["The claim", run.claim],
              ["Remedy", prose(remediesOf(run))],
              ["Replay", <Command key="replay" text={replayCommand(folder, run.replay)} />],
            ]}
          />
        </Card>
      ))}
    </Section>
  );
}
