import type { EventRef, Fault, History, Sink, Step } from "../model/history.js";
import type { Kind } from "../model/kinds.js";
import { labelOf } from "../model/reading.js";
import { actorTitle, plural, SERVICE_NAMES, seconds, shorten } from "../model/wording.js";
import { capitalised, type Evidence, faultClause, mainFaults } from "./checker.js";
import type { Trail, Trails } from "./trails.js";

/** One lost event, with all that the history knows of it. */
interface Case extends Trail {
  history: History;
  event: EventRef;
  sink: Sink;
  broker: string;
  /** Who had it last. */
  who: string;
  /** The last fault as a clause, to follow a sentence. */
  sequel: string;
  fault(test: (fault: Fault) => boolean): Fault | undefined;
  /** Whether the relay's usual way is to write something after an ack. */
  marksAfterAck: boolean;
}

type Reading = { kind?: Kind; cause?: string; story: string; steps: (Step | undefined)[] } | undefined | false;

const isOutage = ({ action }: Fault): boolean =>
  action.do === "refuse-all" || action.do === "crash" || (action.do === "network" && action.effect === "outage");
const isKill = ({ action }: Fault): boolean => action.do === "kill" || action.do === "terminate";
const quoted = ({ statement }: Step): string => `"${shorten(statement, 70)}"`;

function acked({ accepted, fault, who, broker, sink, sequel }: Case): Reading {
  const last = accepted.at(-1);
  if (!last) return undefined;
  const sent = last.sent ?? 0;
  const steps = [last];
  if (
    fault(({ action, at, ended = Number.POSITIVE_INFINITY }) => action.do === "unbind" && at < sent && sent < ended)
  ) {
    const story = `${who} published it while the binding was away, and took ${broker}'s ack for delivery.`;
    return { kind: "ignores-unroutable", story, steps };
  }
  if (fault(({ action, at }) => action.do === "crash" && action.service === sink.broker && at > sent)) {
    const why = last.transient ? "It was not persistent, so it" : "It";
    return { kind: "not-durable", story: `${broker} accepted it. ${why} did not survive the broker's restart.`, steps };
  }
  if (last.acks === "none") {
    return {
      kind: "marks-early",
      cause: "asks-for-no-ack",
      story: `${who} published it without asking for an ack.${sequel}`,
      steps,
    };
  }
  if (last.acks === "transaction") return undefined;
  return sink.broker === "kafka"
    ? {
        kind: "reuses-sequence",
        story: `Kafka acked it but did not store it, as it does when a producer uses a sequence number twice.${sequel}`,
        steps,
      }
    : {
        kind: "ignores-unroutable",
        story: `${broker} acked it, but routed it to no queue that the sink reads.`,
        steps,
      };
}

function recordedEarly({ fault, checkpoint, write, claim, publishes, who, sequel, marksAfterAck }: Case): Reading {
  const [publish] = publishes;
  const confirmed = checkpoint?.sent ?? Number.POSITIVE_INFINITY;
  // After a restart, confirming past an event only shows that the relay had skipped it.
  const resumed = fault((earlier) => isKill(earlier) && earlier.at < confirmed);
  if (checkpoint && !resumed && confirmed < (publish?.answered ?? Number.POSITIVE_INFINITY)) {
    const story = `${who} confirmed its replication position past the event before the broker had acked it.${sequel}`;
    return { kind: "confirms-early", story, steps: [checkpoint, publish] };
  }
  if (!write || marksAfterAck) return undefined;
  const story = `${who} marked it with ${quoted(write)} before the broker had acked it.${sequel}`;
  return { kind: "marks-early", story, steps: [claim, write, publish] };
}

function markedForAnotherSink({ history, event, sink, accepted, write, who, broker }: Case): Reading {
  if (!write || accepted.length > 0) return undefined;
  const elsewhere = history.steps.find(
    ({ operation, outcome, events, sinks = [], delivered = Number.POSITIVE_INFINITY }) =>
      operation === "publish" &&
      outcome === "ok" &&
      delivered < write.offered &&
      events.includes(event) &&
      !sinks.includes(sink.name),
  );
  const story = `${who} marked it with ${quoted(write)} once another sink had it, though ${broker} had not acked it.`;
  return elsewhere && { kind: "ignores-refusal", cause: "marks-after-one-sink", story, steps: [elsewhere, write] };
}

function outlasted({ history, event, fault, publishes, who, broker }: Case): Reading {
  const outage = fault((candidate) => isOutage(candidate) && (candidate.ended ?? 0) - candidate.at > 500_000);
  if (!outage || (outage.action.do === "refuse-all" && publishes.length === 1)) return undefined;
  const lasted = `${capitalised(faultClause(history, outage))} (${seconds(((outage.ended ?? 0) - outage.at) / 1000)})`;
  const committed = history.transactions[history.events[event]?.transaction ?? -1]?.ended ?? 0;
  const purge = history.steps.find(
    ({ wrote, statement, offered }) => wrote && offered > committed && /^delete\b/i.test(statement),
  );
  if (purge && !purge.events.includes(event) && /[<>]/.test(purge.statement)) {
    return {
      kind: "deletes-unsent",
      story: `${lasted}, and meanwhile ${quoted(purge)} removed rows that had not been sent.`,
      steps: [purge],
    };
  }
  const tries = publishes.length > 0 ? ` after ${plural(publishes.length, "attempt")}` : "";
  return {
    kind: "spends-retries",
    story: `${lasted}. ${who} gave up${tries}, and did not try again when ${broker} was back.`,
    steps: [publishes.at(-1)],
  };
}

function refused({ history, publishes, fault, who, broker, write, sequel }: Case): Reading {
  const last = publishes.findLast(({ sent }) => sent !== undefined) ?? publishes.at(-1);
  if (last?.sent === undefined && last?.dropped === undefined) return undefined;
  const killed = fault(isKill);
  const [since, until] = [last.sent ?? 0, killed?.at ?? 0];
  if (killed && last.outcome === "error") {
    const later = history.steps.find(
      ({ operation, outcome, sent = 0 }) => operation === "publish" && outcome === "ok" && sent > since && sent < until,
    );
    const story = `${broker} refused it and acked a later event. ${who} recorded its progress past both, and was killed before trying again.`;
    if (later) return { kind: "miscredits-ack", story, steps: [last, later, write] };
  }
  // It may have been about to try again.
  if (killed) return undefined;
  const failure = last.outcome === "error" ? `${broker} refused it (${last.reply})` : `Its publish to ${broker} failed`;
  return {
    kind: "ignores-refusal",
    story: `${failure}, and ${who.replace(/^./, (c) => c.toLowerCase())} never tried again.${last.outcome === "error" ? "" : sequel}`,
    steps: [last, write],
  };
}

function interrupted({ history, event, claim, received, write, who, sequel, fault, streaming }: Case): Reading {
  const siblings = history.transactions[history.events[event]?.transaction ?? -1]?.events ?? [];
  const part = history.steps.find(
    ({ operation, outcome, events }) =>
      operation === "publish" && outcome === "ok" && events.some((one) => siblings.includes(one)),
  );
  if (streaming && part && fault(() => true)) {
    const story = `${who} had published part of its transaction.${sequel} It resumed after the whole transaction.`;
    return { kind: "resumes-mid-transaction", story, steps: [part] };
  }
  if (write && fault(() => true)) {
    const story = `${who} claimed it with ${quoted(write)}, and committed that.${sequel} Nothing took the claim back.`;
    return { kind: "orphans-claim", story, steps: [claim, write] };
  }
  if (!streaming || !fault(() => true)) return undefined;
  const story = received ? `${who} had received it.${sequel}` : `It was committed while the relay was not reading.`;
  return { kind: "loses-position", story: `${story} The relay resumed from a later position.`, steps: [] };
}

function skipped({ history, event, claim, received, publishes, sequel, streaming }: Case): Reading {
  if (claim || received) return undefined;
  const own = history.transactions[history.events[event]?.transaction ?? -1];
  const overtaker = history.transactions.find(
    ({ began, ended = 0, outcome }) =>
      own && outcome === "committed" && began > own.began && ended < (own.commitSent ?? 0),
  );
  // A replication stream is in commit order.
  if (overtaker && !streaming) {
    const other = labelOf(history, overtaker.events[0] ?? -1);
    return {
      kind: "skips-late-commit",
      story: `It was written before ${other} but committed after it, and the relay never looked back.`,
      steps: [],
    };
  }
  if (own && own.by !== "writer" && !history.actors.some(({ role }) => role === "relay")) {
    return {
      cause: "commits-without-publishing",
      story: `The application committed it, and nothing recorded that it had yet to be published.${sequel}`,
      steps: publishes,
    };
  }
  const { began = 0 } = own ?? {};
  const backUp = ({ at }: Fault): boolean =>
    history.incidents.some((incident) => incident.what === "ready" && incident.at > at && incident.at < began);
  const down = history.faults.find((fault) => isKill(fault) && fault.at < began && !backUp(fault));
  return (
    down && {
      kind: "loses-position",
      story: "It was committed while the relay was down, and the relay started from a later position.",
      steps: [],
    }
  );
}

/** Works out why an event is missing from a sink. The first reading that fits is taken. */
export function explainLoss(history: History, trails: Trails, sink: Sink, event: EventRef): Evidence {
  const trail = trails.of(event, sink.name);
  const faults = mainFaults(history);
  const actor =
    (trail.publishes.at(-1) ?? trail.claim)?.actor ?? trail.received?.actor ?? history.actors[0]?.name ?? "a";
  const last = faults.at(-1)?.[1];
  const lost: Case = {
    ...trail,
    history,
    event,
    sink,
    broker: SERVICE_NAMES[sink.broker],
    who: capitalised(actorTitle(history, actor)),
    sequel: last ? ` Then ${faultClause(history, last)}.` : "",
    fault: (test) => history.faults.find(test),
    marksAfterAck: trails.marksAfterAck,
  };
  const readings = [acked, recordedEarly, skipped, markedForAnotherSink, outlasted, refused, interrupted];
  const reading = readings.reduce<Reading>((found, read) => found || read(lost), undefined) || {
    cause: "never-published",
    story: `It was never published, though a later event was.${last ? ` Before that, ${faultClause(history, last)}.` : ""}`,
    steps: [trail.claim],
  };
  return {
    event,
    sink: sink.name,
    kind: reading.kind,
    cause: reading.cause ?? reading.kind ?? "unknown",
    needsConfirming: true,
    explain: () => ({
      message: `${labelOf(history, event)} was lost${history.sinks.length > 1 ? ` to ${sink.name}` : ""}. ${reading.story}`,
      steps: reading.steps.flatMap((step) => (step ? [history.steps.indexOf(step)] : [])),
      faults: faults.map(([index]) => index),
    }),
  };
}
