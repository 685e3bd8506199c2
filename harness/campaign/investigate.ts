import { isDeepStrictEqual } from "node:util";
import { type Attempt, repeatOf, wasOnlySlow, withdrawn, withTiming } from "../engine/attempt.js";
import type { Job } from "../engine/execute.js";
import { remedyFor } from "../model/remedies.js";
import type { Finding, Violation } from "../model/results.js";
import { confirm, type Unconfirmed } from "./confirm.js";
import { bySize, shrink } from "./shrink.js";
import { findingId, type Suspect, type Triage, violationIn } from "./triage.js";
import { type Context, quickTiming } from "./trial.js";

/** Shrinking and replaying each get about this long, within their limits on runs. */
const BUDGET_MS = 30_000;
const SHRINK_RUNS = { least: 3, most: 30 };
const REPLAYS = { least: 2, most: 5 };

function affordable({ least, most }: typeof REPLAYS, runMs: number): number {
  return Math.max(least, Math.min(most, Math.floor(BUDGET_MS / runMs)));
}

/** Turns the runs that showed one cause into a finding: the smallest run, confirmed, with its replay rate. */
async function investigate(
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

  const shown = await confirm(triage, id, best.done, ranked);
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
    status: kind && context.subject.config.waive[kind] ? "waived" : "new",
  };
}

/** Takes violations that never came back out of the runs that showed them. */
function dismiss(triage: Triage, unconfirmed: string[]): void {
  for (const { trial, done, hurried, repeats } of unconfirmed.flatMap((id) => triage.suspects.get(id) ?? [])) {
    const gone = done.violations.filter((violation) => unconfirmed.includes(findingId(violation)));
    // Short deadlines gave only a sign, and a run with time enough takes its place.
    const clean = repeats.find((again) => again.violations.length === 0 && !wasOnlySlow(again, done.job));
    const replaced = hurried && gone.length === done.violations.length && clean;
    triage.write(trial, replaced || withdrawn(done, gone), !replaced);
  }
}

/** Investigates every cause that the runs showed, and any other that their repeats show. */
export async function findingsOf(
  triage: Triage,
  context: Context,
): Promise<{ findings: Finding[]; unconfirmed: Map<string, Unconfirmed> }> {
  const [findings, unconfirmed, seen] = [[] as Finding[], new Map<string, Unconfirmed>(), new Set<string>()];
  const pursue = async (id: string): Promise<void> => {
    seen.add(id);
    const suspects = triage.suspects.get(id) ?? [];
    const outcome = await investigate(triage, context, id, suspects);
    if (typeof outcome === "string") {
      unconfirmed.set(id, outcome);
      for (const { trial, repeats } of suspects) for (const again of repeats) triage.suspect(trial, again);
    } else findings.push(outcome);
  };
  while (seen.size < triage.suspects.size)
    await Promise.all([...triage.suspects.keys()].filter((id) => !seen.has(id)).map(pursue));
  const ids = [...unconfirmed].sort();
  dismiss(triage, [...unconfirmed.keys()]);
  return {
    findings: findings.sort((a, b) => b.seen - a.seen || a.id.localeCompare(b.id)),
    unconfirmed: new Map(ids),
  };
}
