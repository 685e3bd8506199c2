import type { Fault, History } from "../model/history.js";
import type { Kind } from "../model/kinds.js";
import { isCommitted, labelOf } from "../model/reading.js";
import { actorTitle, describeStep, plural, SERVICE_NAMES, seconds } from "../model/wording.js";
import { backlogs } from "./backlog.js";
import { type Checker, capitalised, type Evidence, faultClause, mainFaults } from "./checker.js";

interface Reading {
  kind?: Kind;
  cause?: string;
  story: string;
  steps?: number[];
}

function silence(history: History, fault: Fault): Reading {
  const { action, service = "postgres", step = -1, holdsLocks, at } = fault;
  const actor = "actor" in action ? action.actor : "";
  const who = actorTitle(history, actor);
  const hungUp = history.incidents.some(
    (one) => one.actor === actor && one.at > at && one.what === "disconnected" && one.service === service,
  );
  if (hungUp && holdsLocks) {
    const story = `${capitalised(who)} gave up its silent connection to Postgres, but the server had no deadline for that session, which still holds its locks.`;
    return { kind: "no-deadline", cause: "no-deadline-on-the-server", story, steps: [step] };
  }
  const waitedOn = history.steps[step];
  const wait = waitedOn?.service === service ? `after "${describeStep(history, waitedOn)}"` : "on it";
  const story = `${capitalised(who)}'s connection to ${SERVICE_NAMES[service]} went silent, and its wait ${wait} had no deadline that made it hang up. A new connection would have worked.`;
  return { kind: "no-deadline", cause: `no-deadline-on-${service}`, story, steps: [step] };
}

function stall(history: History): Reading {
  const silenced = history.faults.find(({ action }) => action.do === "silence");
  if (silenced) return silence(history, silenced);
  const poison = history.events.find((event) => event.poison);
  if (poison) {
    return {
      kind: "poison-blocks",
      story: `The broker always refuses ${poison.label}, and that held up other aggregates too.`,
    };
  }
  const last = mainFaults(history).at(-1)?.[1];
  const since = last ? ` after ${faultClause(history, last)}` : "";
  const exits = history.incidents.filter(({ what }) => what === "exited");
  if (exits.length > 2) {
    const story = `${capitalised(actorTitle(history, exits[0]?.actor ?? ""))} ${exits.at(-1)?.detail} ${plural(exits.length, "time")}${since}.`;
    return { kind: "never-recovers", cause: "crash-loop", story };
  }
  const undone = history.events.findIndex((_, event) => !isCommitted(history, event));
  if (undone >= 0 && !last) {
    return {
      kind: "waits-on-gap",
      story: `${labelOf(history, undone)} was rolled back, and the relay never got past the gap that it left.`,
    };
  }
  return last
    ? { kind: "never-recovers", story: `The relay published nothing more${since}.` }
    : { cause: "stalls", story: "No fault explains it." };
}

export const progress: Checker = (history) => {
  const { drain } = history;
  if (drain?.outcome !== "expired") return [];
  const lacking = backlogs(history);
  const absent = new Set(lacking.flatMap(({ missing }) => missing));
  const stalled = new Set(lacking.flatMap(({ missing, stalled }) => (stalled ? missing : [])));
  const late = drain.nudge?.missing.filter((event) => !absent.has(event)) ?? [];
  const last = mainFaults(history).at(-1)?.[1];
  const reading: Reading =
    stalled.size > 0 || last?.action.do === "silence"
      ? stall(history)
      : {
          kind: "notify-only",
          story: `It came only once another event was staged${last ? `, after ${faultClause(history, last)}` : ""}.`,
        };
  return [...stalled, ...late].map(
    (event): Evidence => ({
      event,
      kind: reading.kind,
      cause: reading.cause ?? reading.kind ?? "stalls",
      needsConfirming: true,
      explain: () => ({
        message: `${labelOf(history, event)} was not delivered within ${seconds(drain.deadlineMs)}. ${reading.story}`,
        steps: reading.steps,
        faults: mainFaults(history).map(([index]) => index),
      }),
    }),
  );
};
