import { judge } from "../checkers/judge.js";
import { type Attempt, attempt, withTiming } from "../engine/attempt.js";
import type { Job } from "../engine/execute.js";
import { resultOf } from "../engine/result.js";
import type { Stack } from "../engine/stack.js";
import type { Listener, Logbook } from "../explore/logbook.js";
import { UsageError } from "../model/errors.js";
import { emptyHistory } from "../model/history.js";
import type { Replay } from "../model/replay.js";
import type { Violation } from "../model/results.js";
import { Chain } from "./chain.js";
import { type Context, jobFor, quickTiming, type Trial } from "./trial.js";

/** Histories kept for the report, beyond those of the findings themselves. */
const KEPT = { passing: 12, perCause: 5, inconclusive: 10 };
const CHAIN_RECOVERY_MS = 3000;

export const findingId = ({ guarantee, cause }: Pick<Violation, "guarantee" | "cause">): string =>
  `${guarantee}/${cause}`;

export const violationIn = ({ violations }: Attempt, id: string): Violation | undefined =>
  violations.find((one) => findingId(one) === id);

/** A run that showed a violation. `done.job` has the full deadlines, whichever it ran with. */
export interface Suspect {
  trial: Trial;
  done: Attempt;
  /** It ran with short deadlines. */
  hurried: boolean;
  /** The runs that were to confirm it. */
  repeats: Attempt[];
}

/** Makes a check's runs, records them, and groups those that show a violation by its cause. */
export class Triage {
  readonly suspects = new Map<string, Suspect[]>();
  /** Why runs could not be judged at all. */
  readonly spoiled = new Set<string>();
  /** Aborted at the first suspect. */
  readonly suspicion = new AbortController();
  private readonly ranks = new Map<string, number>();
  private readonly kept = new Map<string, number>();
  private chainRecoveryMs: number;

  constructor(
    private readonly stack: Stack,
    private readonly context: Context,
    private readonly logbook: Logbook,
    private readonly source: Replay["source"],
    private readonly listener: Listener,
    private readonly observe: (trial: Trial, done: Attempt) => void,
  ) {
    const { recoveryMs } = context.profile.timing;
    this.chainRecoveryMs = Math.min(recoveryMs, CHAIN_RECOVERY_MS + (quickTiming(context).recoveryMs ?? 0));
  }

  /** Fixes the order of the rows in the results. */
  enrol(trials: Trial[]): void {
    for (const { name } of trials) if (!this.ranks.has(name)) this.ranks.set(name, this.ranks.size);
  }

  /** A config that passed its baseline can still fail on one shape, such as a payload too large for its column. */
  async attempt(job: Job, signal?: AbortSignal): Promise<Attempt> {
    return attempt(this.stack, job, signal).catch((error) => {
      if (!(error instanceof UsageError)) throw error;
      const history = emptyHistory(job.plan.mode, "none");
      const nothing = { history, schedule: [], moments: [], missed: [], departure: undefined, durationMs: 0 };
      return { ...nothing, ...judge(history), doubts: [error.message], job };
    });
  }

  /**
   * Once a relay is known to be at fault, waiting out every deadline again would tell nothing new. A run that shows a
   * known cause with short deadlines is counted with it, and anything else is run again in full.
   */
  async run(trial: Trial, signal?: AbortSignal): Promise<Attempt> {
    const job = jobFor(this.context, trial);
    const hurried = !trial.waits && this.hasSuspect((id, { waits }) => !waits && /^(no-loss|progress)/.test(id));
    const quick = hurried ? await this.attempt(withTiming(job, quickTiming(this.context))) : undefined;
    const stands =
      quick?.doubts.length === 0 &&
      quick.violations.every((one) => !one.needsConfirming || this.suspects.has(findingId(one)));
    const done = quick && stands ? { ...quick, job } : await this.attempt(job, signal);
    this.record(trial, done, { hurried: stands });
    return done;
  }

  /** `room` is asked before each further run, and says how many cells it may have. */
  async runChain(trials: Trial[], room: () => number, signal?: AbortSignal): Promise<void> {
    let rest = trials;
    // What one such cell has shown, most chains would stop at.
    const promising = (): boolean => !this.hasSuspect((_, { waits, name }) => !waits && !name.startsWith("probe/"));
    while (promising()) {
      const links = rest.slice(0, room());
      if (links.length < 2) break;
      const chain = new Chain(this.context, links);
      const done = await this.attempt(withTiming(chain.job, { recoveryMs: this.chainRecoveryMs }), signal);
      const { cleared, culprit } = chain.outcome(done);
      for (const [index, link] of links.slice(0, cleared).entries())
        this.record(link, chain.share(done, index), { chained: true });
      const alone = links[culprit ?? -1];
      rest = rest.slice(cleared).filter((link) => link !== alone);
      if (cleared === links.length) continue;
      if (!alone) break;
      await this.run(alone, signal);
      // It may have been only slower to recover than the chain allowed for.
      if (done.history.spoiled) this.chainRecoveryMs = this.context.profile.timing.recoveryMs;
    }
    for (const trial of rest) if (room() > 0) await this.run(trial, signal);
  }

  record(trial: Trial, done: Attempt, { hurried = false, chained = false } = {}): void {
    this.enrol([trial]);
    this.observe(trial, done);
    if (done.guarantees.progress.state === "not-tested" && done.history.events.length > 0)
      this.spoiled.add(done.doubts.join("; "));
    this.suspect(trial, done, hurried);
    this.write(trial, done, !chained && this.keeps(done));
  }

  /** Files `done` under the cause of each of its violations. */
  suspect(trial: Trial, done: Attempt, hurried = false): void {
    for (const violation of done.violations) {
      const id = findingId(violation);
      const others = this.suspects.get(id) ?? [];
      if (others.length === 0)
        this.listener.note(`Provisional finding, ${id}, in ${trial.name}:\n  ${violation.message}`);
      if (others.at(-1)?.trial !== trial) this.suspects.set(id, [...others, { trial, done, hurried, repeats: [] }]);
      this.suspicion.abort();
    }
  }

  /** Writes a run's row, in place of any earlier one. */
  write({ name, cell, exposes }: Trial, done: Attempt, withHistory: boolean): string {
    const result = { ...resultOf(name, done), cell, exposes };
    const rank = this.ranks.get(name) ?? -1;
    return this.logbook.add(rank, withHistory ? result : { ...result, history: undefined }, done, this.source).replay;
  }

  private hasSuspect(test: (id: string, trial: Trial) => boolean): boolean {
    return [...this.suspects].some(([id, suspects]) => suspects.some(({ trial }) => test(id, trial)));
  }

  private keeps({ violations, doubts }: Attempt): boolean {
    const [first] = violations;
    const [group, most] = first
      ? [findingId(first), KEPT.perCause]
      : doubts.length > 0
        ? ["doubt", KEPT.inconclusive]
        : ["pass", KEPT.passing];
    this.kept.set(group, (this.kept.get(group) ?? 0) + 1);
    return (this.kept.get(group) ?? 0) <= most;
  }
}
