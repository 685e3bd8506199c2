import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { EventRef } from "../../model/history.js";
import type { Excerpt } from "../excerpt.js";
import { Lifelines, laneX, RowDrawing } from "./drawing.js";
import { fold } from "./folds.js";
import { moveFocus } from "./keys.js";
import { laneStates, lanesOf } from "./lanes.js";
import { classes } from "./parts.js";
import type { Row } from "./row.js";

interface Props {
  history: Excerpt;
  rows: Row[];
  isGuilty: (row: Row) => boolean;
  followed: EventRef;
  isFollowed: (row: Row) => boolean;
  selected: string | undefined;
  choose: (id: string) => void;
}

/** Scrolls the diagram alone, and only if it must: `scrollIntoView` would move the page too. */
function reveal(box: HTMLElement | null, selector: string): void {
  const found = [...(box?.querySelectorAll(selector) ?? [])].map((row) => row.getBoundingClientRect());
  if (!box || !found[0]) return;
  const { top, bottom, height } = box.getBoundingClientRect();
  if (!found.some((row) => row.top >= top + 40 && row.bottom <= bottom))
    box.scrollTop += found[0].top - top - height / 3;
}

export function Diagram({ history, rows, isGuilty, followed, isFollowed, selected, choose }: Props): VNode {
  const lanes = useMemo(() => lanesOf(history), [history]);
  const states = useMemo(() => {
    // A row that holds both halves of a step lasts until the second.
    const split = new Set(rows.flatMap((row) => (row.at === row.later?.second.at ? row.id : [])));
    return laneStates(
      history,
      lanes,
      rows.map((row) => (split.has(row.id) ? row.at : (row.later?.second.at ?? row.at))),
    );
  }, [history, lanes, rows]);
  const [toggled, setToggled] = useState<Record<string, boolean>>({});
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => reveal(box.current, followed < 0 ? ".selected" : ".followed"), [followed]);
  useLayoutEffect(() => reveal(box.current, `[data-id="${selected}"]`), [selected]);

  const stretches = fold(rows, (row) => row.kind === "fault" || isGuilty(row), isFollowed);
  const tabStop = Math.max(
    0,
    rows.findIndex(({ id }) => id === selected),
  );
  const drawRow = (place: number): VNode => {
    const row = rows[place] as Row;
    const marks = { guilty: isGuilty(row), followed: isFollowed(row), selected: row.id === selected, idle: row.idle };
    return (
      <li key={place}>
        <button
          type="button"
          class={`row is-${row.kind} ${classes(marks)}`}
          data-id={row.id}
          aria-current={marks.selected}
          tabIndex={place === tabStop ? 0 : -1}
          onClick={() => choose(row.id)}
        >
          <span class="gutter">
            {marks.guilty && <b>guilty</b>} {row.step !== undefined && row.id.replace("step-", "")}
          </span>
          <span class="lanes">
            <Lifelines before={states[place - 1]} after={states[place] ?? []} />
            <RowDrawing row={row} lanes={lanes} />
          </span>
        </button>
      </li>
    );
  };
  const drawFold = (from: number, to: number, label: string): VNode[] => {
    const key = `${from}-${to}`;
    const inside = rows.slice(from, to);
    // A link may select a folded step.
    const open = toggled[key] ?? (tabStop >= from && tabStop < to && selected !== undefined);
    const lines = states[open ? from - 1 : to - 1] ?? lanes.map(() => "idle" as const);
    const head = (
      <li key={key}>
        <button
          type="button"
          class="row fold"
          aria-expanded={open}
          tabIndex={!open && tabStop >= from && tabStop < to ? 0 : -1}
          onClick={() => setToggled({ ...toggled, [key]: !open })}
        >
          <span class="gutter">{open ? "▾" : "▸"}</span>
          <span class="lanes">
            <Lifelines before={states[from - 1]} after={lines} />
            <span class="fold-label">{label}</span>
          </span>
        </button>
      </li>
    );
    return [head, ...(open ? inside.map((_, offset) => drawRow(from + offset)) : [])];
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const id = moveFocus(event, "button", "li")?.dataset.id;
    if (id) choose(id);
  };
  return (
    <div class="diagram">
      <div class="diagram-box" ref={box} style={{ "--lanes": lanes.length }}>
        <div class="row lane-heads">
          <span class="gutter">step</span>
          <span class="lanes">
            {lanes.map(({ id, title }, place) => (
              <span key={id} class={id.split(":")[0]} title={title} style={{ left: `${laneX(place, lanes.length)}%` }}>
                {title}
              </span>
            ))}
          </span>
        </div>
        <ol aria-label="Sequence diagram" onKeyDown={onKeyDown}>
          {stretches.flatMap(({ from, to, label }) => (label ? drawFold(from, to, label) : drawRow(from)))}
        </ol>
      </div>
      <p class="key muted">
        <span>
          <i class="key-request" /> request
        </span>
        <span>
          <i class="key-reply" /> reply
        </span>
        <span>
          <b>✕</b> stopped on the way
        </span>
        <span>
          <i class="key-transaction" /> in a transaction
        </span>
        <span>
          <i class="key-down" /> dead or frozen
        </span>
        {history.nodes && (
          <span>
            <i class="key-leads" /> leader or primary
          </span>
        )}
        <span>
          <b class="key-followed">●</b> the followed event
        </span>
      </p>
    </div>
  );
}
