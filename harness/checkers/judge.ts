import { GUARANTEE_NAMES, type Guarantee } from "../model/guarantees.js";
import type { History } from "../model/history.js";
import { groupBy, labelOf } from "../model/reading.js";
import type { RunResult } from "../model/results.js";
import { plural } from "../model/wording.js";
import { backlogs } from "./backlog.js";
import { boundedDuplicates } from "./bounded-duplicates.js";
import { type Checker, violationsOf } from "./checker.js";
import { digestOf } from "./digest.js";
import { effectsOnce } from "./effects-once.js";
import { intact } from "./intact.js";
import { noLoss } from "./no-loss.js";
import { noPhantom } from "./no-phantom.js";
import { order, staleRepeats } from "./order.js";
import { progress } from "./progress.js";
import { attemptsAt, repeatsOf } from "./repeats.js";
import { stableId } from "./stable-id.js";

const CHECKERS: Record<Guarantee, Checker> = {
  "no-loss": noLoss,
  "no-phantom": noPhantom,
  "bounded-duplicates": boundedDuplicates,
  "stable-id": stableId,
  intact,
  order,
  progress,
  "effects-once": effectsOnce,
};

export interface Judgement extends Pick<RunResult, "violations" | "guarantees" | "sinks" | "historyDigest"> {
  /** Why the run is no pass, even if nothing was violated. */
  doubts: string[];
}

/** A sink that holds more than the gates saw was reached some other way, where no fault could land. */
function bypass(history: History): string | undefined {
  for (const { name, sends } of history.sinks) {
    const attempts = attemptsAt(history, name);
    for (const [event, copies] of groupBy(sends, (send) => send.event)) {
      const seen = attempts[event]?.length ?? 0;
      if (copies.length <= seen) continue;
      return `traffic went round the gate: ${name} holds ${plural(copies.length, "send")} of ${labelOf(history, event)}, and the gates saw ${seen}`;
    }
  }
  return undefined;
}

/** A run passes only if it settled with everything delivered, even where no checker has a culprit. */
function unfinished(history: History): string[] {
  if (history.drain?.outcome === "expired") return ["the drain ran out of time"];
  if (history.drain?.outcome === "restless") return ["the relays never stopped publishing"];
  const lacking = backlogs(history).some(({ missing }) => missing.length > 0);
  return lacking ? ["a committed event is missing, though the drain had ended"] : [];
}

/** A busy machine makes long holds, and those excuse the very repeat that a run was made to look for. */
function masked(history: History, sought: Guarantee[]): string[] {
  return sought.includes("bounded-duplicates") && repeatsOf(history).some(({ held }) => held)
    ? ["an event was repeated again, but after a hold at the gate that excuses it. Try on a less busy machine"]
    : [];
}

/** Tests every guarantee on a history. `sought` are those that an earlier run of the same plan violated. */
export function judge(history: History, sought: Guarantee[] = []): Judgement {
  const unusable =
    history.spoiled ??
    (history.drain ? undefined : "the run did not reach its drain") ??
    (history.events.length > 0 ? undefined : "nothing was staged") ??
    bypass(history);
  const findings = GUARANTEE_NAMES.map((name) => {
    const evidence = unusable === undefined ? CHECKERS[name](history) : "the run could not be judged";
    const violations = typeof evidence === "string" ? [] : violationsOf(name, evidence);
    const state = violations.length > 0 ? "violated" : "held";
    return {
      name,
      violations,
      state: typeof evidence === "string" ? { state: "not-tested", why: evidence } : { state },
    };
  });
  const sinks = history.sinks.map((sink) => {
    const events = sink.sends.map(({ event }) => event).filter((event) => event !== history.drain?.nudge?.event);
    return [
      sink.name,
      { sends: events.length, distinct: new Set(events).size, staleRepeats: staleRepeats(history, sink) },
    ];
  });
  const violations = findings.flatMap((finding) => finding.violations);
  const unexplained = violations.length === 0 ? [...unfinished(history), ...masked(history, sought)] : [];
  return {
    violations,
    guarantees: Object.fromEntries(findings.map(({ name, state }) => [name, state])) as Judgement["guarantees"],
    sinks: Object.fromEntries(sinks),
    historyDigest: digestOf(history),
    doubts: unusable === undefined ? [...history.doubts, ...unexplained] : [unusable],
  };
}
