import type { ComponentChildren, VNode } from "preact";
import type { Guarantee } from "../../model/guarantees.js";
import { KINDS } from "../../model/kinds.js";
import type { Finding, Results, RunResult } from "../../model/results.js";
import type { PageData } from "../html.js";
import {
  findingName,
  inOrderOfHarm,
  OUTCOME_WORDS,
  problemsOf,
  remediesOf,
  replayCommand,
  replayRate,
} from "../phrases.js";
import { useDetail } from "./data.js";
import { Badge, Command, Pairs, prose, Section } from "./parts.js";
import { hrefOf, type Routed, type Selection } from "./route.js";
import { NoHistory, Trace } from "./trace.js";

const FAILURES_SHOWN = 20;

interface EvidenceProps extends Routed {
  results: Results;
  /** Tells this card's keys in the route from another's. */
  place: number;
  run: string;
  guarantee?: Guarantee;
}

function Evidence({ results, place, run, guarantee, route, amend }: EvidenceProps): VNode | null {
  const detail = useDetail(results.runs.findIndex(({ scenario }) => scenario === run));
  if (detail === "loading") return null;
  if (detail === "absent") return <NoHistory />;
  const selection = { at: route[`at${place}`], event: route[`event${place}`] };
  const select = ({ at, event }: Selection): void => amend({ [`at${place}`]: at, [`event${place}`]: event });
  const violations = detail.violations.filter((one) => guarantee === undefined || one.guarantee === guarantee);
  return <Trace run={run} history={detail.history} violations={violations} selection={selection} select={select} />;
}

/** Only the first diagram is drawn before it is asked for, since a report may hold many. */
function Card(props: EvidenceProps & { tone: string; children: ComponentChildren }): VNode {
  const key = `diagram${props.place}`;
  const open = (props.route[key] ?? (props.place === 1 ? "shown" : "hidden")) === "shown";
  return (
    <article class={`finding card ${props.tone}`}>
      <div class="finding-text">
        {props.children}
        <p class="actions">
          <button type="button" aria-expanded={open} onClick={() => props.amend({ [key]: open ? "hidden" : "shown" })}>
            {open ? "Hide" : "Show"} the diagram
          </button>
          <a href={hrefOf({ run: props.run })}>Open the whole run</a>
        </p>
      </div>
      {open && <Evidence {...props} />}
    </article>
  );
}

function FindingCard(props: PageData & Routed & { finding: Finding; place: number }): VNode {
  const { results, folder, finding } = props;
  const tone = finding.status === "new" ? "fail" : "accepted";
  const actions = results.runs.find(({ scenario }) => scenario === finding.run)?.actions ?? [];
  return (
    <Card {...props} run={finding.run} guarantee={finding.guarantee} tone={tone}>
      <h3>
        <Badge tone={tone}>{finding.status}</Badge> Violates {finding.guarantee}
        {finding.kind && `: ${KINDS[finding.kind]}`} <code class="muted">{findingName(finding)}</code>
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

export function Findings(props: PageData & Routed): VNode | null {
  const { results } = props;
  const findings = inOrderOfHarm(results.findings);
  if (findings.length + results.resolved.length === 0) return null;
  const accepted = findings.some(({ status }) => status !== "new");
  return (
    <Section id="findings" title="Findings" note={accepted ? "Only a new finding fails the check." : ""}>
      {findings.map((finding, index) => (
        <FindingCard key={findingName(finding)} {...props} finding={finding} place={index + 1} />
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

export function Failures(props: PageData & Routed): VNode | null {
  const { results, folder } = props;
  const failures = failuresOf(results);
  if (failures.length === 0) return null;
  const note = failures.length > FAILURES_SHOWN ? `The first ${FAILURES_SHOWN} of ${failures.length} runs.` : "";
  return (
    <Section id="failures" title="What went wrong" note={note}>
      {failures.slice(0, FAILURES_SHOWN).map((run, index) => (
        <Card
          key={run.scenario}
          {...props}
          run={run.scenario}
          tone={run.verdict}
          place={results.findings.length + index + 1}
        >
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
