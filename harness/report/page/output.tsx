import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Moment } from "../../model/history.js";
import { actorTitle, plural } from "../../model/wording.js";
import type { Excerpt } from "../excerpt.js";

const LINES_EACH_SIDE = 6;

/** What the actor printed round `at`, or all that it printed, with a rule at that moment. */
export function OutputAt({ history, actor, at }: { history: Excerpt; actor: string; at: Moment }): VNode {
  const [whole, setWhole] = useState(false);
  const [box, rule] = [useRef<HTMLPreElement>(null), useRef<HTMLElement>(null)];
  useLayoutEffect(() => {
    if (box.current && rule.current) box.current.scrollTop = rule.current.offsetTop - box.current.clientHeight / 2;
  }, [whole, at]);
  const all = history.output.filter((output) => output.actor === actor);
  if (all.length === 0) return <p class="muted">No output from {actorTitle(history, actor)}.</p>;
  const linesOf = (some: typeof all): string[] => some.flatMap(({ text }) => text.split("\n")).filter(Boolean);
  const before = linesOf(all.filter((output) => output.at <= at));
  const after = linesOf(all.filter((output) => output.at > at));
  const shown = whole ? Number.POSITIVE_INFINITY : LINES_EACH_SIDE;
  return (
    <>
      <h5>
        Output of {actorTitle(history, actor)}{" "}
        {Math.max(before.length, after.length) > LINES_EACH_SIDE && (
          <button type="button" aria-expanded={whole} onClick={() => setWhole(!whole)}>
            {whole ? "Show only this moment" : `Show all ${plural(before.length + after.length, "line")}`}
          </button>
        )}
      </h5>
      <pre class="output" ref={box}>
        {before.length > shown && `… ${plural(before.length - shown, "earlier line")}\n`}
        {before.slice(-shown).join("\n")}
        <span class="now" ref={rule}>
          this moment
        </span>
        {after.slice(0, shown).join("\n")}
        {after.length > shown && `\n… ${plural(after.length - shown, "later line")}`}
      </pre>
    </>
  );
}
