import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { plural } from "../../model/wording.js";
import type { Excerpt } from "../excerpt.js";
import { figure } from "../phrases.js";
import type { Plot } from "../plots.js";
import { Section, time } from "./parts.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [520, 190, 46, 500, 26, 166];
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** Round numbers that span `low` to `high`. */
function ticks(low: number, high: number): number[] {
  const rough = (high - low || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10) * power;
  const first = Math.floor(low / step);
  return Array.from({ length: Math.max(1, Math.ceil(high / step) - first) + 1 }, (_, index) => (first + index) * step);
}

function Chart({ plot: { name, unit, shape, points }, history }: { plot: Plot; history: Excerpt }): VNode {
  const [chosen, choose] = useState<number>();
  const values = points.map(([, value]) => value);
  const peak = Math.max(...values);
  const levels = ticks(Math.min(0, ...values), Math.max(0, peak));
  const [low = 0, high = 1] = [levels[0], levels.at(-1)];
  const ended = Math.max(history.whole.ended, 1);
  const x = (at: number): number => LEFT + (at / ended) * (RIGHT - LEFT);
  const y = (value: number): number => BOTTOM - ((value - low) / (high - low)) * (BOTTOM - TOP);
  const path = points.map(([at, value], index) => {
    if (shape === "dots" || points.length === 1) return `M${x(at)} ${y(value)}h0`;
    if (index === 0) return `M${x(at)} ${y(value)}`;
    return shape === "steps" ? `H${x(at)}V${y(value)}` : `L${x(at)} ${y(value)}`;
  });
  const counts = shape === "steps";
  const withUnit = (value: number): string => (counts ? plural(value, "event") : `${figure(value)} ${unit}`);
  const point = points[chosen ?? -1];
  const onPointerMove = ({ clientX, currentTarget }: PointerEvent): void => {
    const { left, width } = (currentTarget as Element).getBoundingClientRect();
    const distances = points.map(([at]) => Math.abs(x(at) - ((clientX - left) * WIDTH) / width));
    choose(distances.indexOf(Math.min(...distances)));
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const now = chosen ?? 0;
    const next = { ArrowLeft: now - 1, ArrowRight: now + 1, Home: 0, End: points.length - 1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    if (points[next]) choose(next);
  };
  const summary = `highest ${withUnit(peak)}${shape === "dots" ? "" : `, last ${figure(values.at(-1) ?? 0)}`}`;
  return (
    <figure class="card padded">
      <figcaption>
        <strong>{name}</strong> <span class="muted">{summary}</span>
        <output>{point && `${withUnit(point[1])} at ${time(point[0])}`}</output>
      </figcaption>
      <svg
        viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
        role="img"
        aria-label={`${name}: ${summary}`}
        tabindex={0}
        onPointerMove={onPointerMove}
        onKeyDown={onKeyDown}
        onFocus={() => choose(chosen ?? values.indexOf(peak))}
        onBlur={() => choose(undefined)}
        onPointerLeave={() => choose(undefined)}
      >
        <text x={0} y={10}>
          {unit}
        </text>
        {levels
          .filter((level) => !counts || Number.isInteger(level))
          .map((level) => (
            <g key={level}>
              <path class="rule" d={`M${LEFT} ${y(level)}H${RIGHT}`} />
              <text x={LEFT - 6} y={y(level) + 4} text-anchor="end">
                {compact.format(level)}
              </text>
            </g>
          ))}
        {ticks(0, ended)
          .filter((at) => at <= ended)
          .map((at) => (
            <text key={at} x={x(at)} y={BOTTOM + 17} text-anchor="middle">
              {figure(at / 1e6)} s
            </text>
          ))}
        {history.faults.map(({ at, ended: healed = ended, says }) => (
          <g key={at} class="struck">
            <title>{says}</title>
            <rect x={x(at)} y={TOP} width={Math.max(0, x(healed) - x(at))} height={BOTTOM - TOP} />
            <path d={`M${x(at)} ${TOP - 4}V${BOTTOM}`} />
            {history.faults.length === 1 && (
              <text x={x(at)} y={TOP - 7} text-anchor={at > ended / 2 ? "end" : "start"}>
                {says}
              </text>
            )}
          </g>
        ))}
        <path class={`data ${points.length === 1 ? "dots" : shape}`} d={path.join("") + (counts ? `H${RIGHT}` : "")} />
        {point && <circle class="chosen" cx={x(point[0])} cy={y(point[1])} r={4.5} />}
      </svg>
    </figure>
  );
}

export function Plots({ history }: { history: Excerpt }): VNode | null {
  const { plots } = history.whole;
  if (plots.length === 0) return null;
  const notes = [
    "Point at a plot, or use the arrow keys in it, to read its values.",
    history.faults.length > 0 && "A dashed line is a fault.",
    history.mode === "lock-step" && "In lock-step, times include waits at the gate.",
  ];
  return (
    <Section title="Over time" note={notes.filter(Boolean).join(" ")}>
      <div class="plots">
        {plots.map((plot) => (
          <Chart key={plot.name} plot={plot} history={history} />
        ))}
      </div>
    </Section>
  );
}
