import type { VNode } from "preact";
import { titleOf } from "../../adapters/products.js";
import type { EventRef } from "../../model/history.js";
import { groupBy, labelOf } from "../../model/reading.js";
import { actorTitle, plural, shorten } from "../../model/wording.js";
import type { Excerpt } from "../excerpt.js";
import type { Story } from "./following.js";
import { isRelay, requestLabel, stepNumber } from "./labels.js";
import { classes, Pairs } from "./parts.js";
import type { Row } from "./row.js";

interface Props {
  history: Excerpt;
  rows: Row[];
  event: EventRef;
  story: Story;
  choose: (id: string) => void;
  follow: (id: string) => void;
}

const STOPS_SHOWN = 40;

function describe(history: Excerpt, row: Row, event: EventRef, { overtaker }: Story): string {
  const step = history.steps[row.step ?? -1];
  if (row.kind === "fault") return `Fault: ${row.text}`;
  if (row.kind === "change") return row.text ?? "";
  if (step && overtaker && overtaker.step === row.step && !step.events.includes(event))
    return `Step ${stepNumber(step)}: overtaken by ${labelOf(history, overtaker.event)}, from ${actorTitle(history, step.actor)}`;
  if (row.kind === "write") {
    const { by = "writer", outcome = "open" } = history.transactions[history.events[event]?.transaction ?? -1] ?? {};
    const end = { committed: "committed", "rolled-back": "rolled back", open: "never committed" }[outcome];
    return `Staged by ${actorTitle(history, by)}, and ${end}`;
  }
  if (!step) return `Received by ${actorTitle(history, row.to?.replace("actor:", "") ?? "")}`;
  const query = step.claimed.includes(event) && isRelay(history, step) ? "claim" : shorten(step.statement, 60);
  const own = step.events.includes(event)
    ? `${step.operation} to ${titleOf(step.service)}`
    : requestLabel(history, step);
  const what = step.operation === "query" ? query : own;
  const fate = [
    step.sent === undefined && "never sent",
    step.outcome === "error" && (step.refused?.includes(event) ? "refused" : "error"),
    step.operation === "publish" && step.outcome === "ok" && step.answered !== undefined && "acked",
    step.answered !== undefined && step.delivered === undefined && "reply withheld",
  ];
  return [`Step ${stepNumber(step)}, ${actorTitle(history, step.actor)}: ${what}`, ...fate].filter(Boolean).join(", ");
}

/** One event, from its commit to every send, with the faults on its way. */
export function Trail({ history, rows, event, story, choose, follow }: Props): VNode | null {
  const staged = history.events[event];
  if (!staged) return null;
  const { concerns } = story;
  const carrying = rows.filter(concerns);
  const unsent = history.whole.sendCounts.some((counts) => !counts[event]);
  const [from, to] = [carrying[0]?.at ?? 0, unsent ? Infinity : (carrying.at(-1)?.at ?? 0)];
  // An outage that began before the event was staged is on its way too.
  const meets = ({ kind, at, fault = -1 }: Row): boolean =>
    kind === "fault" && at < to && (history.faults[fault]?.ended ?? Infinity) > from;
  const onTheWay = rows.filter((row) => concerns(row) || meets(row));
  const stops = [...groupBy(onTheWay, ({ id }) => id).values()].flatMap(([row]) => row ?? []);
  return (
    <div class="trail">
      <h4>
        <span>
          Following {staged.label}
          {staged.poison && " (poison)"}
        </span>
        <button type="button" class="quiet" onClick={() => follow("")}>
          stop
        </button>
      </h4>
      <ol>
        {stops.slice(0, STOPS_SHOWN).map((row) => (
          <li key={row.id} class={classes({ struck: row.kind === "fault" })}>
            <button type="button" onClick={() => choose(row.id)}>
              {describe(history, row, event, story)}
            </button>
          </li>
        ))}
        {stops.length > STOPS_SHOWN && <li class="muted">and {stops.length - STOPS_SHOWN} more</li>}
        {history.sinks.map(({ name, sends }, sink) => {
          const count = history.whole.sendCounts[sink]?.[event] ?? 0;
          const own = [...sends.filter((send) => send.event === event).entries()];
          return (
            <li key={name}>
              <strong>{count === 0 ? `Not in ${name}` : `${plural(count, "send")} in ${name}`}</strong>
              {own.map(([place, { destination, partition, messageId, altered }]) => (
                <div key={place} class="muted small">
                  {[
                    destination,
                    partition !== undefined && `partition ${partition}`,
                    messageId ? `id ${messageId}` : "no message id",
                    altered,
                  ]
                    .filter(Boolean)
                    .join(", ")}
                </div>
              ))}
            </li>
          );
        })}
        {history.parked?.some((one) => one.event === event) && (
          <li>
            <strong>Among the dead letters</strong>
          </li>
        )}
        {history.effects.map(({ consumer, counts }) => (
          <li key={consumer}>
            <strong>
              Applied {plural(counts[event] ?? 0, "time")} by {consumer}
            </strong>
          </li>
        ))}
      </ol>
      <details>
        <summary>As staged</summary>
        <Pairs of={[["Id", staged.id]]} />
        {staged.payload && <pre>{staged.payload}</pre>}
      </details>
    </div>
  );
}
