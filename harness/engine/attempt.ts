import { type Judgement, judge } from "../checkers/judge.js";
import type { Plan } from "../model/plan.js";
import type { Violation } from "../model/results.js";
import { type Execution, execute, type Job } from "./execute.js";
import type { Stack } from "./stack.js";

/** A run that has been carried out and judged. */
export interface Attempt extends Execution, Judgement {
  job: Job;
}

export async function attempt(stack: Stack, job: Job, signal?: AbortSignal): Promise<Attempt> {
  const execution = await execute(stack, job, signal);
  return { ...execution, ...judge(execution.history, job.sought), job };
}

/** The job that repeats `done`: it follows its schedule, and must reach every point that it reached. */
export function repeatOf({ job, schedule, missed, violations }: Attempt): Job {
  const actions = job.plan.actions.map((action, index) =>
    action.do === "run-until" && !missed.includes(index) ? { ...action, optional: undefined } : action,
  );
  return { ...job, plan: { ...job.plan, actions }, schedule, sought: violations.map(({ guarantee }) => guarantee) };
}

export function withTiming(job: Job, timing: Partial<Plan["timing"]>): Job {
  return { ...job, plan: { ...job.plan, timing: { ...job.plan.timing, ...timing } } };
}

export function withLongerDeadline(job: Job): Job {
  const { recoveryMs, perEventMs } = job.plan.timing;
  return withTiming(job, { recoveryMs: 2 * recoveryMs, perEventMs: 2 * perEventMs });
}

/** Whether a run with longer deadlines needed them: it delivered everything, but only after the usual one. */
export function wasOnlySlow({ history: { drain }, violations }: Attempt, usual: Job): boolean {
  return (
    violations.length === 0 && drain !== undefined && (drain.ended - drain.began) / 1000 > usual.plan.timing.recoveryMs
  );
}

/** `done`, with these of its violations taken back because a second run did not show them. */
export function withdrawn(done: Attempt, unconfirmed: Violation[]): Attempt {
  const guarantees = { ...done.guarantees };
  const violations = done.violations.filter((violation) => !unconfirmed.includes(violation));
  for (const { guarantee } of unconfirmed) {
    if (violations.some((violation) => violation.guarantee === guarantee)) continue;
    guarantees[guarantee] = { state: "not-tested", why: "a violation was seen once and did not come back" };
  }
  const doubts = unconfirmed.map(
    ({ guarantee, message }) => `a second run did not confirm this (${guarantee}): ${message}`,
  );
  return { ...done, guarantees, violations, doubts: [...done.doubts, ...doubts] };
}

/** Repeats a run whose violations a busy machine could have caused, with a longer deadline. */
export async function confirmed(stack: Stack, first: Attempt): Promise<Attempt> {
  if (!first.violations.some(({ needsConfirming }) => needsConfirming)) return first;
  const second = await attempt(stack, withLongerDeadline(repeatOf(first)));
  const unconfirmed = first.violations.filter(
    ({ needsConfirming, guarantee }) =>
      needsConfirming && !second.violations.some((other) => other.guarantee === guarantee),
  );
  // A busy machine explains a stall or a repeat, but not an event that a later one has passed, unless it came after all.
  const explained = unconfirmed.every(({ guarantee }) => guarantee !== "no-loss") || wasOnlySlow(second, first.job);
  return explained && unconfirmed.length === first.violations.length && second.violations.length === 0
    ? second
    : withdrawn(first, unconfirmed);
}
