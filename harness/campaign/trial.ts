import type { Job } from "../engine/execute.js";
import type { Subject } from "../model/config.js";
import { numberFrom } from "../model/event-ids.js";
import type { Kind } from "../model/kinds.js";
import type { Timing } from "../model/plan.js";
import type { RunResult } from "../model/results.js";
import type { Script } from "../model/scenario.js";
import type { Profile } from "./profile.js";

/** One run that a check means to make. */
export interface Trial extends Pick<Script, "mode" | "relays" | "actions"> {
  name: string;
  exposes: Kind[];
  /** Where it sits in the sweep. */
  cell?: RunResult["cell"];
  /** It spends most of its time waiting, so many such can go side by side. */
  waits?: boolean;
  consumers?: boolean;
  /** A saved run, to be repeated as it is. */
  job?: Job;
}

/** What a check knows about the relay that it tests. */
export interface Context {
  subject: Subject;
  profile: Profile;
  seed: number;
}

export function jobFor({ subject, profile, seed }: Context, trial: Trial): Job {
  const { name, mode = "lock-step", relays = 1, actions, consumers = false } = trial;
  const own = numberFrom(seed, name);
  const job = trial.job ?? { subject, plan: { mode, seed: own, relays, actions, consumers, timing: profile.timing } };
  return { ...job, alone: profile.alone };
}

/** Deadlines just long enough for a relay that recovers as promptly as it works. What they show is only a sign. */
export function quickTiming({ subject, profile }: Context): Partial<Timing> {
  const { recoveryMs, quietMs } = profile.timing;
  const { leaseMs = 0, ageSql } = subject.config.timers;
  return { recoveryMs: Math.min(recoveryMs, Math.ceil(500 + 3 * quietMs + 1.5 * leaseMs + (ageSql ? 3000 : 0))) };
}

/** Long enough for the relay to notice something new and act on it. */
export function reactionMs({ pollMs }: Profile): number {
  return Math.ceil(150 + 2.5 * pollMs);
}

/** Long enough for the relay to record progress while one of its publishes is held. */
export function coastMs({ markMs }: Profile): number {
  return Math.ceil(Math.min(40 + 2 * markMs, 3000));
}
