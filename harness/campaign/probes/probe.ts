// The words that the probes share.
import * as act from "../../model/builders.js";
import type { Kind } from "../../model/kinds.js";
import type { Action, Timing } from "../../model/plan.js";
import { type Context, type TestCase, WORKLOAD } from "../test-case.js";

const LARGEST_BACKLOG = 2500;
const BACKLOG_BUDGET_MS = 30_000;
/** How long an idle relay is watched, and a late commit kept waiting. */
export const LINGER_MS = 8000;
/** Longer than the retries that the usual clients make by themselves. */
export const OUTAGE_MS = 12_000;
const AGEINGS = 24;

export function probe(name: string, exposes: Kind[], actions: Action[], more: Partial<TestCase> = {}): TestCase {
  return { name: `probe/${name}`, part: "probe", exposes, actions, ...more };
}

export const workload = (): Action => act.stage({ events: WORKLOAD });

/** Runs for `ms`, ageing the rows as it goes. */
export function endure(ms: number): Action[] {
  return Array.from({ length: AGEINGS }, () => [act.age(), act.runFor(Math.ceil(ms / AGEINGS))]).flat();
}

/** A relay that backs off may pause after a fault for as long as the fault lasted, unless the config promises less. */
export function afterBackingOff({ subject, profile }: Context, faultMs: number): Partial<Timing> {
  return subject.config.promises.recoveryMs === undefined ? { recoveryMs: profile.timing.recoveryMs + faultMs } : {};
}

/** As many of `wanted` events as the relay gets through in good time. */
export function affordable({ profile }: Context, wanted: number): number {
  const inTime = BACKLOG_BUDGET_MS / Math.max(1, (profile.timing.perEventMs - 20) / 3);
  return Math.round(Math.min(wanted, LARGEST_BACKLOG, Math.max(30, inTime)));
}

/** More than two batches. */
export function backlogSize(context: Context): number {
  return affordable(context, Math.max(30, 2.5 * context.profile.batch));
}

/** Lets the relay catch up, without the restart or the write that could help it. */
export function catchUp({ profile }: Context): Action {
  return { do: "catch-up", marked: profile.marks };
}
