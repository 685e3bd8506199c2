import { availableParallelism } from "node:os";
import pLimit, { type LimitFunction } from "p-limit";
import type { Run } from "../engine/run.js";
import { crashedBrokers } from "../model/plan.js";
import { groupBy } from "../model/reading.js";
import type { CheckLog } from "./check-log.js";
import { CHAIN_LENGTH, CROWDING, HEAVY_START_MS, roomFor } from "./duration.js";
import { remainingMs } from "./estimate.js";
import type { Executor } from "./executor.js";
import type { CheckPlan } from "./plan.js";
import { type Context, paceMs, type TestCase } from "./test-case.js";

/** Most of a check's runs wait, on a poll or a deadline, so there are more of them than cores. */
const LANES = 18;
/** A relay whose poll interval is longer than this may get more parallel runs than `LANES`. */
const SLOW_PACE_MS = 900;
/** The first cells, which are the likeliest to find something, have the machine to themselves for up to this long. */
const HEAD_START_MS = 3000;

export interface Pace {
  workers: number;
  /** No run is begun after this time of `performance.now`. */
  endMs: number | undefined;
  /** Whether cells of the sweep may share a run. */
  chain: boolean;
  /** Whether generated runs fill the time that is left. */
  searchOn: boolean;
}

function chunks<T>(items: T[], size: number): T[][] {
  const count = Math.ceil(items.length / size);
  return Array.from({ length: count }, (_, index) =>
    items.slice(Math.floor((index * items.length) / count), Math.floor(((index + 1) * items.length) / count)),
  );
}

/** For work that may fail before anything awaits it. That would otherwise end the process, with no report. */
function awaitedLater<T>(work: Promise<T>): Promise<T> {
  work.catch(() => {});
  return work;
}

/** Decides the order of the planned runs, and which of them go in parallel. */
export class Schedule {
  private readonly working: LimitFunction;
  private readonly waiting: LimitFunction;
  private readonly mostWaiting: number;
  private readonly recovered = new Map<TestCase, Run>();
  private readonly chainLength: number;
  private readonly begun = new Map<TestCase, number>();
  private plannedRecovered = false;
  private signal = new AbortController().signal;

  constructor(
    private readonly context: Context,
    private readonly plan: CheckPlan,
    private readonly executor: Executor,
    private readonly log: CheckLog,
    private readonly pace: Pace,
  ) {
    const { profile, longMs } = context;
    const heavy = profile.startMs > HEAVY_START_MS;
    const slow = !heavy && !profile.timing.cron && paceMs(profile) > SLOW_PACE_MS && roomFor(profile) > LANES;
    const lanes = Math.min(slow ? roomFor(profile) : LANES, pace.workers);
    const perCore = slow ? lanes : !heavy && paceMs(profile) > 200 ? 5 : 2;
    const working = Math.ceil(Math.min(lanes * 0.6, availableParallelism() * perCore));
    this.mostWaiting = heavy ? Math.min(8, lanes) : lanes;
    this.working = pLimit(working);
    this.waiting = pLimit(Math.max(1, Math.min(heavy ? 6 : lanes, lanes - working)));
    // A chain saves starts, but its cells wait for their polls one after another.
    this.chainLength = slow
      ? Math.max(1, Math.min(CHAIN_LENGTH, Math.floor(longMs / 3 / paceMs(profile))))
      : CHAIN_LENGTH;
  }

  /** Makes the planned runs that have yet to be made. `signal` ends them all, but for the saved replays. */
  async run(signal: AbortSignal): Promise<void> {
    this.signal = signal;
    const unmade = this.plan.cases.filter((test) => !this.log.made.has(test) && !this.log.unfit.has(test));
    const take = (which: (test: TestCase) => unknown): TestCase[] => {
      const taken = unmade.filter(which);
      unmade.splice(0, unmade.length, ...unmade.filter((test) => !taken.includes(test)));
      return taken;
    };
    const saved = take(({ part }) => part === "saved").map((test) =>
      awaitedLater(this.working(() => this.executor.run(test))),
    );
    const alone = take(this.isAlone);
    // Probes that need a broker to themselves normally go last. With --for they go first, or time could run out before
    // them.
    if (this.pace.endMs !== undefined) await Promise.all(this.queue(alone.filter(({ part }) => part === "probe")));
    const waits = [...take(({ waits }) => waits === "long"), ...take(({ waits }) => waits)];
    const kills = take(({ cell }) => cell?.fault === "kill" || cell?.fault === "refuse");
    const atPublish = (test: TestCase): number => Number(test.actions.some((action) => action.do === "hold"));
    const first = this.queue(kills.toSorted((a, b) => atPublish(b) - atPublish(a)));
    const afterRecoveries = awaitedLater(this.recover());
    // Probes go before the rest of the sweep: each looks for a different bug, while many cells would show the same one.
    const rest = [...this.queue(take(({ part }) => part === "probe")), ...this.queue(unmade)];
    let timer: NodeJS.Timeout | undefined;
    await Promise.race([first[0], new Promise((resolve) => (timer = setTimeout(resolve, HEAD_START_MS)))]).finally(() =>
      clearTimeout(timer),
    );
    const waiting = this.queue(waits);
    // Once all the waiting runs have started, each one that ends frees a slot for the other runs.
    for (const one of waiting)
      one.then(
        () => this.lendLane(),
        () => {},
      );
    const later = await afterRecoveries;
    waiting.push(...this.queue(later.filter((test) => test.waits)));
    const work = Promise.all([...saved, ...first, ...rest, ...this.queue(later.filter((test) => !test.waits))]).then(
      () => {
        this.waiting.concurrency = this.mostWaiting;
      },
    );
    await Promise.all([work, ...waiting]);
    await Promise.all(this.queue(alone.filter((test) => !this.begun.has(test) || this.pace.endMs === undefined)));
    await this.tryAgain();
    const searchOn = async (): Promise<void> => {
      while (this.proceed()) await Promise.all(this.queue(this.plan.further()));
    };
    if (this.pace.searchOn) await Promise.all(Array.from({ length: this.working.concurrency }, searchOn));
  }

  /** About how long the runs that are left will take. Findings take longer. */
  get remainingMs(): number {
    const { plan, log, pace } = this;
    const unmade = [...plan.cases, ...plan.recoveries].filter((test) => !log.made.has(test) && !log.unfit.has(test));
    const ms = remainingMs(this.context, {
      left: new Map(unmade.map((test) => [test, this.begun.get(test)])),
      alone: unmade.filter(this.isAlone),
      lanes: this.mostWaiting,
      growing: !this.plannedRecovered && plan.recoveries.length > 0,
    });
    const givenMs = Math.max(0, (pace.endMs ?? Number.POSITIVE_INFINITY) - performance.now());
    return pace.searchOn ? givenMs : Math.min(ms, givenMs);
  }

  /** Whether a run needs a broker to itself. Such a run blocks all others, so it is scheduled separately. */
  private readonly isAlone = ({ actions, consumers = false }: TestCase): boolean =>
    crashedBrokers(actions).length > 0 || (consumers && this.context.profile.consumersAlone);

  /** Makes the recovery runs. The first time that all are done, returns the follow-up runs. */
  private async recover(): Promise<TestCase[]> {
    const { recoveries } = this.plan;
    const unmade = recoveries.filter((recovery) => !this.recovered.has(recovery));
    const make = async (recovery: TestCase): Promise<void> => {
      if (this.proceed()) this.recovered.set(recovery, await this.executor.run(recovery, this.signal));
    };
    await Promise.all(unmade.map((recovery) => this.inLane(this.working, () => make(recovery))));
    if (this.plannedRecovered || this.recovered.size < recoveries.length) return [];
    this.plannedRecovered = true;
    return this.plan.afterRecoveries(
      recoveries.map((recovery) => ({ recovery, run: this.recovered.get(recovery) as Run })),
    );
  }

  /**
   * Retries inconclusive runs once, two at a time, in case load caused that. Cells that missed their point are skipped
   * if they are at most 5% of the sweep.
   */
  private async tryAgain(): Promise<void> {
    const quiet = pLimit(2);
    const doubtful = [...this.log.unsettled].filter(
      ([, { violations, doubts }]) => violations.length === 0 && doubts.length > 0,
    );
    const cells = this.plan.cases.filter(({ cell }) => cell).length;
    const missedCells = doubtful.filter(
      ([{ cell }, { doubts }]) => cell && doubts.every(({ kind }) => kind === "not-reached"),
    );
    const again = doubtful.filter(
      (one) => one[0].part !== "baseline" && (missedCells.length > cells / 20 || !missedCells.includes(one)),
    );
    await Promise.all(
      again.map(([test]) => this.inLane(quiet, async () => this.proceed() && this.executor.run(test, this.signal))),
    );
  }

  private lendLane(): void {
    const { working, waiting } = this;
    const slow = this.chainLength < CHAIN_LENGTH;
    if (slow && waiting.pendingCount === 0)
      working.concurrency = Math.max(working.concurrency, this.mostWaiting - waiting.activeCount);
  }

  private proceed(): boolean {
    return performance.now() < (this.pace.endMs ?? Number.POSITIVE_INFINITY) && !this.signal.aborted;
  }

  /**
   * How many cells a chain may have. A chain cannot be stopped halfway, so it gets only as many as fit before --for
   * ends.
   */
  private readonly room = (): number => {
    const { endMs = Number.POSITIVE_INFINITY } = this.pace;
    const sharers = (this.working.concurrency + this.waiting.concurrency) / availableParallelism();
    const cellMs = CROWDING * Math.max(1, this.context.profile.startMs) * Math.max(1, sharers);
    return this.proceed() ? Math.ceil((endMs - performance.now()) / cellMs) : 0;
  };

  /** Runs `work` when the lane has room. The signal aborts a run that is under way, which is not an error. */
  private inLane(lane: LimitFunction, work: () => Promise<unknown>): Promise<unknown> {
    const { signal } = this;
    return awaitedLater(
      lane(work).catch((error) => {
        if (!signal.aborted || error.cause !== signal.reason) throw error;
      }),
    );
  }

  private queue(tests: TestCase[]): Promise<unknown>[] {
    const chained = tests.filter(({ cell, waits }) => this.pace.chain && cell && !waits);
    const units = [
      ...[...groupBy(chained, ({ consumers }) => consumers).values()].flatMap((same) => chunks(same, this.chainLength)),
      ...tests.filter((test) => !chained.includes(test)).map((test) => [test]),
    ];
    return units.map((unit) =>
      this.inLane(unit[0]?.waits ? this.waiting : this.working, () => {
        if (unit.length === 1) for (const test of unit) this.begun.set(test, performance.now());
        return this.executor.runChain(unit, this.room, this.signal);
      }),
    );
  }
}
