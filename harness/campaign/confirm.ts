// A violation that depends on timing may come from a slow machine. This reruns it, and decides whether it is real.
// Scenarios, replays and checks all use it.
import { Analysis } from "../checkers/analysis.js";
import { isKill } from "../checkers/lost-event.js";
import type { RunSpec } from "../engine/execute.js";
import { type Run, repeatOf, withTiming } from "../engine/run.js";
import type { Violation } from "../model/results.js";
import { seconds } from "../model/wording.js";

/** A relay's timeouts and leases can run out once it, or the harness, has been kept waiting for this long. */
const STARVED_MS = 250;
/**
 * A run that waited this long for missing events needs no confirming, unless it was starved of CPU for half that time.
 */
const LONG_WAIT_MS = 30_000;
/** How much longer than its deadline a second run watches a backlog, at most. */
const GRACE_MS = 20_000;

export type MakeRun = (spec: RunSpec) => Promise<Run>;

/** A run that showed a violation. `run.spec` has the full deadlines, whichever it was made with. */
export interface Sighting {
  run: Run;
  violation: Violation;
  /** The run used shortened deadlines, so a missing event may only have been late. */
  hurried?: boolean;
}

/** `explained`: the history shows a cause that is not a bug in the relay. `unexplained` makes a check inconclusive. */
export type Opinion =
  | { is: "confirmed"; run: Run; violation: Violation }
  | { is: "explained"; why: string; run: Run }
  | { is: "unexplained"; why: string; run: Run };

const isLate = ({ cause }: Violation): boolean => cause === "slower-than-promised";
const isAboutMissing = ({ guarantee }: Violation): boolean => guarantee === "no-loss" || guarantee === "progress";
const starvedMs = ({ history: { load } }: Run): number => Math.max(load.harnessMs, load.actorsMs);

/** Whether a second run could tell anything that this one has not. */
export function needsSecondRun({ run, violation, hurried }: Sighting): boolean {
  const { deadlineMs = 0, cutShort } = run.history.drain ?? {};
  const waitedOut = isAboutMissing(violation) && !isLate(violation) && !hurried && !cutShort;
  return violation.needsConfirming && !(waitedOut && deadlineMs >= LONG_WAIT_MS && starvedMs(run) < deadlineMs / 2);
}

/**
 * Repeats a run with the same deadline, but watches the backlog for longer, and keeps waiting even for events whose
 * rows are marked.
 */
export async function secondRun(make: MakeRun, first: Run): Promise<Run> {
  const spec = repeatOf(first);
  const graceMs = Math.min(spec.plan.timing.recoveryMs, GRACE_MS);
  return { ...(await make(withTiming(spec, { graceMs, trustRows: false }))), spec };
}

/** Whether some event was acked more than `gapMs` after its row had come to look delivered. */
function deliversAfterMarking({ history }: Run, gapMs: number): boolean {
  const analysis = new Analysis(history);
  return analysis.owed.some(
    (event) =>
      (analysis.rows().markOf(event)?.change.at ?? Number.POSITIVE_INFINITY) + 1000 * gapMs < analysis.ackedAt(event),
  );
}

/** Every request passes through the harness, so a relay cannot be held to a deadline while the harness stands still. */
function missedDeadlineWhileStalled({ history: { drain, load } }: Run): boolean {
  return drain?.outcome === "expired" && !drain.cutShort && load.harnessMs > (drain.ended ?? 0) / 1000 / 2;
}

/** Decides from the second run whether a violation is confirmed, explained or unexplained. */
export function opinionOf({ run: first, violation, hurried }: Sighting, second: Run): Opinion {
  const { guarantee, cause, kind } = violation;
  const promised = second.spec.subject.config.promises.recoveryMs !== undefined;
  const tolerated = promised ? [] : second.violations.filter(isLate);
  const standing = second.violations.filter((one) => !tolerated.includes(one));
  const alike = standing.filter((one) => one.guarantee === guarantee);
  const same = alike.find((one) => one.cause === cause);
  const run = withdrawn(second, tolerated);
  const unexplained = (why: string): Opinion => ({ is: "unexplained", why, run });
  if (same && isAboutMissing(same) && missedDeadlineWhileStalled(second))
    return unexplained("the machine was too busy to confirm it: the harness stood still for most of the rerun");
  if (same) return { is: "confirmed", run, violation: same };
  const explained = (why: string): Opinion => ({ is: "explained", why, run });
  const other = alike[0] ?? standing.find((one) => isAboutMissing(one) && isAboutMissing(violation));
  // The other violation is investigated separately, so nothing is dropped.
  if (other) return explained(`a second run showed it to be ${other.guarantee}/${other.cause}`);
  if (tolerated.length > 0 && isAboutMissing(violation)) {
    const afterMs = second.history.drain?.late?.afterMs ?? second.spec.plan.timing.recoveryMs;
    return explained(`the events came, but only after ${seconds(afterMs)}. Set promises.recoveryMs to what you accept`);
  }
  if (second.doubts.length > 0)
    return unexplained(`the run that was to confirm it was inconclusive: ${second.doubts[0]?.text}`);

  const { cutShort, deadlineMs = 0 } = first.history.drain ?? {};
  const lost = guarantee === "no-loss" || (guarantee === "effects-once" && kind === undefined);
  if (cutShort && isAboutMissing(violation)) {
    // A relay that marks first always sends a moment later if nothing kills it. So after a kill, only a send that comes
    // well after the mark shows that the event was not lost.
    const killed = first.history.faults.some(isKill) && starvedMs(first) < STARVED_MS;
    return deliversAfterMarking(second, killed ? first.spec.plan.timing.quietMs : 0)
      ? explained("the relay marks events before it sends them, and did send this one later")
      : unexplained("an event was marked and never sent, and that did not happen again");
  }
  if (hurried && isAboutMissing(violation)) return explained("it was seen only with shortened deadlines");
  // A starved machine can delay or duplicate an event, but it cannot explain a lost one.
  const enoughMs = guarantee === "bounded-duplicates" ? STARVED_MS : Math.max(STARVED_MS, deadlineMs / 4);
  if (!lost && starvedMs(first) >= enoughMs)
    return explained(`that run waited ${seconds(starvedMs(first))} for CPU, and a rerun under less load passed`);
  if (!promised && isLate(violation))
    return explained("the events came late only once, and the config sets no promises.recoveryMs");
  return unexplained("it did not happen again, and the machine's load does not explain it");
}

/** Removes these violations from the run. If `why` is given, each becomes a doubt, which makes the run inconclusive. */
export function withdrawn(run: Run, gone: Violation[], why?: string): Run {
  const guarantees = { ...run.guarantees };
  const violations = run.violations.filter((violation) => !gone.includes(violation));
  for (const { guarantee } of gone) {
    if (violations.some((violation) => violation.guarantee === guarantee)) continue;
    guarantees[guarantee] = { state: "not-tested", why: "a violation was seen and not confirmed" };
  }
  const doubts = (why === undefined ? [] : gone).map(({ guarantee, message }) => ({
    kind: "unconfirmed" as const,
    text: `${guarantee} was violated once, but ${why}: ${message}`,
  }));
  return { ...run, guarantees, violations, doubts: [...run.doubts, ...doubts] };
}

/**
 * For a run outside a check: reruns it once if needed, and confirms, explains or doubts each timing-dependent
 * violation.
 */
export async function confirmed(make: MakeRun, first: Run): Promise<Run> {
  const unsure = first.violations.filter((violation) => needsSecondRun({ run: first, violation }));
  if (unsure.length === 0) return first;
  const second = await secondRun(make, first);
  const opinions = unsure.map((violation) => ({ violation, opinion: opinionOf({ run: first, violation }, second) }));
  const isUnexplained = (violation: Violation): boolean =>
    opinions.some((one) => one.violation === violation && one.opinion.is === "unexplained");
  const kept = (violation: Violation): boolean =>
    !isUnexplained(violation) && second.violations.some(({ guarantee }) => guarantee === violation.guarantee);
  // Report the second run instead only if it repeats or explains every violation of the first.
  const explained = opinions.find(({ opinion }) => opinion.is === "explained")?.opinion;
  const accounted = first.violations.every(
    (one) => kept(one) || opinions.some(({ violation, opinion }) => violation === one && opinion.is === "explained"),
  );
  if (explained && accounted) return explained.run;
  return opinions.reduce(
    (run, { violation, opinion }) =>
      opinion.is === "confirmed" || kept(violation)
        ? run
        : withdrawn(run, [violation], opinion.is === "unexplained" ? opinion.why : undefined),
    first,
  );
}
