import type { VNode } from "preact";
import { GUARANTEE_NAMES, GUARANTEES, type Guarantee } from "../../model/guarantees.js";
import type { Finding, Results, RunResult } from "../../model/results.js";
import { groundsOf, STATE_WORDS } from "../phrases.js";
import { prose, Sign, type Tone } from "./parts.js";

interface Props {
  states: Results["guarantees"];
  runs: RunResult[];
  findings: Finding[];
}

function standing(name: Guarantee, { states, runs, findings }: Props): [Tone, string] {
  const { state } = states[name];
  if (state === "not-tested") return ["untested", STATE_WORDS[state]];
  const violating = runs.filter((run) => run.violations.some(({ guarantee }) => guarantee === name));
  if (violating.length > 0 && violating.every((run) => run.expected.includes(name))) {
    return ["expected", state === "held" ? "held, except where expected" : "violated, as expected"];
  }
  if (state === "held") return ["pass", STATE_WORDS[state]];
  const statuses = new Set(findings.filter(({ guarantee }) => guarantee === name).map(({ status }) => status));
  const accepted = statuses.size > 0 && !statuses.has("new");
  return accepted ? ["expected", `violated (${[...statuses].join(", ")})`] : ["fail", STATE_WORDS[state]];
}

export function Guarantees(props: Props): VNode {
  return (
    <ul class="guarantees" aria-label="Guarantees">
      {GUARANTEE_NAMES.map((name) => {
        const [tone, word] = standing(name, props);
        const { state, why } = props.states[name];
        const grounds = groundsOf(props.states[name]);
        return (
          <li key={name} class={tone}>
            <Sign tone={tone} />
            <div>
              <strong>{name}</strong> <span class="toned">{word}</span>
              <p class="muted">{prose((state === "not-tested" && why) || GUARANTEES[name])}</p>
              {state === "held" && grounds && <p class="muted small">Held {grounds}.</p>}
            </div>
          </li>
        );
      })}
    </ul>
  );
}
