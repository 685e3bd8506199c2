import { isDeepStrictEqual } from "node:util";
import { remedyFor } from "../../model/remedies.js";
import type { Finding, Violation } from "../../model/results.js";
import { type Attempt, repeatOf, wasOnlySlow, withdrawn, withLongerDeadline, withTiming } from "../../run/attempt.js";
import type { Job } from "../../run/execute.js";
import { bySize, shrink } from "./shrink.js";
import { findingId, type Suspect, type Triage } from "./triage.js";
import { type Context, quickTiming } from "./trial.js";

/** Shrinking and replaying each get about this long, within their limits on runs. */
const BUDGET_MS = 30_000;
const SHRINK_RUNS = { least: 3, most: 30 };
const REPLAYS = { least: 2, most: 5 };
/** Unshrunk runs to try again before a violation counts as unconfirmed. */
const SECOND_CHANCES = 3;

/** Why a violation is no finding: a longer deadline saw the events arrive late, or saw nothing wrong. */
export type Unconfirmed = "slow" | "gone";

const violationIn = ({ violations }: Attempt, id: string): Violation | undefined =>
  violations.find((one) => findingId(one) === id);

function affordable({ least, most }: typeof REPLAYS, runMs: number): number {
  return Math.max(least, Math.min(most, Math.floor(BUDGET_MS / runMs)));
}

/** Turns the runs that showed one cause into a finding: the smallest run, confirmed, with its replay rate. */
export async function investigate(
  triage: Triage,
  context: Context,
  id: string,
  suspects: Suspect[],
): Promise<Finding | Unconfirmed> {
  const ranked = suspects.toSorted(
    (a, b) => bySize(a.done.job.plan, b.done.job.plan) || a.trial.name.localeCompare(b.trial.name),
  );
  const first = (ranked[0] as Suspect).done;
  const { plan } = first.job;
  const timing = quickTiming(context);
  const quickly = async (job: Job): Promise<Attempt> => ({ ...(await triage.attempt(withTiming(job, timing))), job });
  // With a short deadline every relay seems to hang on a silent connection, so there is no quick sign of that.
  const silent = plan.actions.some((action) => action.do === "silence") && violationIn(first, id)?.needsConfirming;
  const waitedMs = plan.actions.reduce((sum, action) => sum + (action.do === "run-for" ? action.ms : 0), 0);
  const runMs = 2 * context.profile.startMs + (timing.recoveryMs ?? 0) + waitedMs;

  let smallest = first;
  const stillShows = async (candidate: Job["plan"]): Promise<boolean> => {
    const done = await quickly({ ...first.job, plan: candidate, schedule: undefined });
    const shows = violationIn(done, id) !== undefined && done.doubts.length === 0;
    if (shows) smallest = done;
    return shows;
  };
  if (!silent) await shrink(repeatOf(first).plan, stillShows, affordable(SHRINK_RUNS, runMs));

  const rateOf = async (done: Attempt): Promise<Finding["replays"]> => {
    if (silent) return { tried: 1, reproduced: 1 };
    const rate = { tried: 0, reproduced: 0 };
    for (; rate.tried < affordable(REPLAYS, runMs); rate.tried++) {
      const { violations } = await quickly(repeatOf(done));
      if (violations.some(({ guarantee }) => id.startsWith(`${guarantee}/`))) rate.reproduced += 1;
    }
    return rate;
  };
  let best = { done: smallest, rate: await rateOf(smallest) };
  // Shrinking can leave a race where there was none, and a run that always fails is worth more than a small one.
  if (best.rate.reproduced < best.rate.tried && smallest !== first) {
    const rate = await rateOf(first);
    if (rate.reproduced > best.rate.reproduced) best = { done: first, rate };
  }

  const shown = await confirm(
    triage,
    id,
    best.done,
    ranked.slice(0, SECOND_CHANCES).map(({ done }) => done),
  );
  if (typeof shown === "string") return shown;
  const violation = violationIn(shown, id) as Violation;
  const same = isDeepStrictEqual(repeatOf(shown).plan, repeatOf(best.done).plan);
  const replays = same ? best.rate : await rateOf(shown);
  const run = `finding/${id}`;
  // The finding's own violation comes first, for whoever reads only one.
  const violations = [violation, ...shown.violations.filter((other) => other !== violation && !other.needsConfirming)];
  const replay = triage.write({ name: run, exposes: [], actions: [] }, { ...shown, violations }, true);
  const { guarantee, kind, message } = violation;
  return {
    id,
    guarantee,
    kind,
    message,
    remedy: remedyFor(violation),
    run,
    replay,
    replays,
    seen: suspects.length,
    status: "new",
  };
}

/** A run that shows the violation beyond doubt. Its job has the usual deadlines. */
async function confirm(
  triage: Triage,
  id: string,
  smallest: Attempt,
  originals: Attempt[],
): Promise<Attempt | Unconfirmed> {
  if (!violationIn(smallest, id)?.needsConfirming) return smallest;
  const [guarantee] = id.split("/");
  for (let chance = 0; chance <= SECOND_CHANCES; chance++) {
    const earlier = chance === 0 ? smallest : (originals[(chance - 1) % originals.length] as Attempt);
    const again = { ...(await triage.attempt(withLongerDeadline(repeatOf(earlier)))), job: repeatOf(earlier) };
    if (violationIn(again, id)) return again;
    // The same loss can look a little different the second time. It is still this finding.
    const alike = again.violations.find((other) => other.guarantee === guarantee);
    const { cause, kind } = violationIn(earlier, id) ?? {};
    if (alike && cause) return { ...again, violations: [{ ...alike, cause, kind }] };
    if (earlier === originals[0] && wasOnlySlow(again, earlier.job)) return "slow";
  }
  return "gone";
}

/** Takes a violation that never came back out of the runs that showed it. */
export function dismiss(triage: Triage, unconfirmed: Set<string>): void {
  for (const { trial, done } of new Set([...unconfirmed].flatMap((id) => triage.suspects.get(id) ?? []))) {
    triage.write(
      trial,
      withdrawn(
        done,
        done.violations.filter((violation) => unconfirmed.has(findingId(violation))),
      ),
      true,
    );
  }
}
