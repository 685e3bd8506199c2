import { availableParallelism } from "node:os";
import fc from "fast-check";
import pLimit from "p-limit";
import type { Listener } from "../explore/logbook.js";
import { randomScripts } from "../explore/random.js";
import { stagesInRelay } from "../model/config.js";
import { crashedBrokers } from "../model/plan.js";
import { Dealer, type Shard } from "./dealer.js";
import { instanceProbes } from "./instance-probes.js";
import { brokersRead, probes } from "./probes.js";
import { scouts, secondFaults, sweep } from "./sweep.js";
import type { Triage } from "./triage.js";
import { type Context, reactionMs, type Trial } from "./trial.js";

export const PARTS = ["sweep", "probes", "search"] as const;
/** Most of a check's runs wait, on a poll or a deadline, so there are more of them than cores. */
export const WORKERS = 14;
export const CHAIN_LENGTH = 12;
/** A relay that takes longer than this to start is likely a large process too. */
const HEAVY_START_MS = 2000;
/** A start takes this much longer among other runs than in the baseline, where it had more than one core to itself. */
const CROWDING = 2;

export interface Scope {
  /** Generated runs in the search. */
  runs: number;
  /** No run is begun after this time of `performance.now`, and until then the search goes on. */
  endMs: number | undefined;
  shard: Shard | undefined;
  parts: (typeof PARTS)[number][];
  /** End every run at the first provisional finding. */
  bail: boolean;
  /** Whether cells of the sweep may share a run. */
  chain: boolean;
  saved: Trial[];
}

function* searches({ subject: { config }, profile, seed }: Context): Generator<Trial, never> {
  const scripts = randomScripts({
    relays: config.promises.instances,
    brokers: brokersRead(config),
    coastMs: reactionMs(profile),
    stagesInRelay: stagesInRelay(config),
  });
  for (let page = 0; ; page++) {
    for (const [index, script] of fc
      .sample(scripts, { seed: seed + page * 7919, numRuns: 100, unbiased: true })
      .entries()) {
      yield { name: `search/${page * 100 + index + 1}`, exposes: [], ...script };
    }
  }
}

function chunks<T>(items: T[], size: number): T[][] {
  const count = Math.ceil(items.length / size);
  return Array.from({ length: count }, (_, index) =>
    items.slice(Math.floor((index * items.length) / count), Math.floor(((index + 1) * items.length) / count)),
  );
}

/** Decides which runs a check makes, and in what order and company. */
export class Battery {
  /** The runs that are this shard's to make, whether or not there was time. */
  readonly planned: Trial[] = [];
  private readonly lanes: { working: ReturnType<typeof pLimit>; waiting: ReturnType<typeof pLimit> };
  /** The names of those that it leaves to other shards. */
  readonly leftToOthers: string[] = [];
  private readonly dealer: Dealer;

  constructor(
    private readonly context: Context,
    private readonly triage: Triage,
    private readonly scope: Scope,
    workers: number,
  ) {
    this.dealer = new Dealer(scope.shard);
    const { startMs, pollMs } = context.profile;
    const heavy = startMs > HEAVY_START_MS;
    const working = Math.ceil(Math.min(workers / 2, availableParallelism() * (heavy ? 2 : pollMs > 200 ? 4 : 2)));
    this.lanes = {
      working: pLimit(working),
      waiting: pLimit(Math.max(1, Math.min(heavy ? 4 : workers, workers - working))),
    };
  }

  async run(listener: Listener): Promise<void> {
    const { context, scope, triage } = this;
    const wanted = (part: Scope["parts"][number], trials: () => Trial[]): Trial[] =>
      scope.parts.includes(part) ? this.share(trials()) : [];
    const saved = this.share(scope.saved);
    const cells = wanted("sweep", () => sweep(context));
    const shaped = wanted("probes", () => [...probes(context), ...instanceProbes(context)]);
    // A broker's restart takes it from every other run, so these go last.
    const restarts = shaped.filter(({ actions }) => crashedBrokers(actions).length > 0);
    const scouting = scope.parts.includes("sweep") ? scouts(context) : [];
    triage.enrol(scouting);
    const generator = searches(context);
    const generated = wanted("search", () => Array.from({ length: scope.runs }, () => generator.next().value));

    const kills = cells.filter(({ cell }) => cell?.fault === "kill" || cell?.fault === "refuse");
    const early = [...this.queue(saved), ...this.queue(kills)];
    // Every shard needs the recoveries, to arrive at the same second faults.
    const recoveries = scouting.map((scout) =>
      this.lanes.working(async () => {
        const done = this.proceed() && (await this.unlessBailed((signal) => triage.run(scout, signal)));
        return done ? [{ scout, done }] : [];
      }),
    );
    const rest = [
      ...this.queue(cells.filter((cell) => !kills.includes(cell))),
      ...this.queue(shaped.filter((probe) => !restarts.includes(probe))),
      ...this.queue(generated),
    ];
    const second = Promise.all(recoveries).then((found) =>
      Promise.all(this.queue(this.share(secondFaults(context, found.flat())))),
    );
    listener.note(this.estimate());
    await Promise.all([...early, ...rest, second]);
    await Promise.all(this.queue(restarts));
    if (scope.endMs === undefined || !scope.parts.includes("search")) return;
    const searchOn = async (): Promise<void> => {
      while (this.proceed()) await Promise.all(this.queue(this.share([generator.next().value])));
    };
    await Promise.all(Array.from({ length: this.lanes.working.concurrency }, searchOn));
  }

  /** Plans this shard's share of the trials that are not waived. */
  private share(trials: Trial[]): Trial[] {
    const { waive } = this.context.subject.config;
    const wanted = trials.filter(
      ({ exposes }) => exposes.length === 0 || exposes.some((kind) => waive[kind] === undefined),
    );
    this.triage.enrol(wanted);
    const own = this.dealer.deal(wanted);
    for (const trial of wanted) {
      if (own.has(trial)) this.planned.push(trial);
      else this.leftToOthers.push(trial.name);
    }
    return wanted.filter((trial) => own.has(trial));
  }

  private readonly proceed = (): boolean => {
    const { endMs = Number.POSITIVE_INFINITY, bail } = this.scope;
    return performance.now() < endMs && !(bail && this.triage.suspects.size > 0);
  };

  /** A chain that has begun runs to its end, so it gets only the cells that there is time for with every lane busy. */
  private readonly room = (): number => {
    const { endMs = Number.POSITIVE_INFINITY } = this.scope;
    const sharers = (this.lanes.working.concurrency + this.lanes.waiting.concurrency) / availableParallelism();
    const cellMs = CROWDING * Math.max(1, this.context.profile.startMs) * Math.max(1, sharers);
    return this.proceed() ? Math.ceil((endMs - performance.now()) / cellMs) : 0;
  };

  /** A run that is under way may be waiting out minutes of silence, which `bail` must not wait for. */
  private unlessBailed<T>(work: (signal: AbortSignal | undefined) => Promise<T>): Promise<T | undefined> {
    const signal = this.scope.bail ? this.triage.suspicion.signal : undefined;
    return work(signal).catch((error) => {
      if (signal?.aborted && error.cause === signal.reason) return undefined;
      throw error;
    });
  }

  private queue(trials: Trial[]): Promise<unknown>[] {
    const chained = trials.filter(({ cell, waits, consumers }) => this.scope.chain && cell && !waits && !consumers);
    const units = [
      ...chunks(chained, CHAIN_LENGTH),
      ...trials.filter((trial) => !chained.includes(trial)).map((trial) => [trial]),
    ];
    return units.map((unit) =>
      this.lanes[unit[0]?.waits ? "waiting" : "working"](() =>
        this.unlessBailed((signal) => this.triage.runChain(unit, this.room, signal)),
      ),
    );
  }

  private estimate(): string {
    const { startMs, timing } = this.context.profile;
    const starts = this.planned.reduce((sum, { actions, relays = 1, cell }) => {
      const restarts = actions.filter((action) => action.do === "kill" || action.do === "terminate").length;
      return sum + restarts + (cell ? 1 / CHAIN_LENGTH : relays);
    }, 0);
    const workMs = (CROWDING * starts * startMs + this.planned.length * 150) / availableParallelism();
    const waitMs = (this.planned.length * 3 * timing.quietMs) / this.lanes.working.concurrency;
    const minutes = Math.max(1, Math.round((1.3 * (workMs + waitMs) + 20_000) / 60_000));
    return `${this.planned.length} runs, and more for the points that recoveries show: about ${minutes} min, and longer if the relay fails or has long timeouts.`;
  }
}
