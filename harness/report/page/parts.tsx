import type { ComponentChildren, VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Moment } from "../../model/history.js";
import type { Measurement } from "../../model/results.js";
import { figure, type Outcome } from "../phrases.js";
import { showSection } from "./place.js";
import { hrefOf, type Route } from "./route.js";

/** Each tone has a shape as well as a colour. */
export type Tone = Outcome | "untested";

export const SIGNS: Record<Tone, string> = {
  pass: "✓",
  fail: "✕",
  inconclusive: "?",
  expected: "◆",
  accepted: "◆",
  untested: "–",
};

export function time(at: Moment): string {
  return at < 1e6 ? `${(at / 1e3).toFixed(1)} ms` : `${(at / 1e6).toFixed(4)} s`;
}

export function classes(names: Record<string, unknown>): string {
  return Object.keys(names)
    .filter((name) => names[name])
    .join(" ");
}

/** The harness's own advice puts config keys in backticks. Not for text from a relay, which is shown as it came. */
export function prose(text: string): ComponentChildren {
  if (text === "") return undefined;
  return text.split(/`([^`]+)`/).map((part, place) => (place % 2 ? <code key={part}>{part}</code> : part));
}

export function Sign({ tone }: { tone: Tone }): VNode {
  return (
    <span class={`sign ${tone}`} aria-hidden="true">
      {SIGNS[tone]}
    </span>
  );
}

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return (
    <span class={`badge ${tone}`}>
      <span aria-hidden="true">{SIGNS[tone]} </span>
      {children}
    </span>
  );
}

export function Section(props: { id?: string; title: string; note?: string; children: ComponentChildren }): VNode {
  return (
    <section id={props.id}>
      <header class="section-head">
        <h2>{props.title}</h2>
        {props.note && <p class="muted">{props.note}</p>}
      </header>
      {props.children}
    </section>
  );
}

/** A link to a section of the overview, which keeps the rest of its route. It works again when that is the address already. */
export function SectionLink({ to, from, children }: { to: string; from: Route; children: ComponentChildren }): VNode {
  return (
    <a href={hrefOf({ ...from, section: to })} onClick={() => showSection(to)}>
      {children}
    </a>
  );
}

export function Command({ text }: { text: string }): VNode {
  const code = useRef<HTMLElement>(null);
  const [label, setLabel] = useState("Copy");
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(text);
      setLabel("Copied");
    } catch {
      // A page served over plain HTTP has no clipboard.
      if (code.current) getSelection()?.selectAllChildren(code.current);
      setLabel("Selected");
    }
  };
  return (
    <div class="command">
      <code ref={code}>{text}</code>
      <button type="button" aria-live="polite" onClick={copy} onBlur={() => setLabel("Copy")}>
        {label}
      </button>
    </div>
  );
}

/** Pairs of a name and a value. Those with no value are left out. */
export function Pairs({ of }: { of: [name: string, value: ComponentChildren][] }): VNode {
  const given = of.filter(([, value]) => value || value === 0);
  return (
    <dl class="pairs">{given.map(([name, value]) => [<dt key="name">{name}</dt>, <dd key="value">{value}</dd>])}</dl>
  );
}

export function Measurements({ of }: { of: Measurement[] }): VNode | null {
  if (of.length === 0) return null;
  return (
    <Section title="Measured" note="Reported, not judged.">
      <ul class="figures">
        {of.map(({ name, value, unit }) => (
          <li key={name} class="card">
            <strong>{figure(value)}</strong> {unit}
            <div class="muted">{name}</div>
          </li>
        ))}
      </ul>
    </Section>
  );
}
