import { numberFrom } from "../model/event-ids.js";
import { crashedBrokers } from "../model/plan.js";
import type { Trial } from "./trial.js";

export interface Shard {
  index: number;
  count: number;
}

/** A broker's restart has the machine to itself for about as long as this many other probes take. */
const RESTART_WEIGHT = 16;

const weightOf = ({ actions }: Trial): number => (crashedBrokers(actions).length > 0 ? RESTART_WEIGHT : 1);

/**
 * Decides which trials are one shard's. Each shard learns the relay's steps for itself, and those of a relay with threads
 * can differ. So a cell goes by its name alone, and the other trials are dealt from piles that hold no cell.
 */
export class Dealer {
  private readonly loads = new Map<string, number[]>();

  constructor(private readonly shard: Shard = { index: 1, count: 1 }) {}

  /** Every shard must be dealt the same trials, in the same order. */
  deal(trials: Trial[]): Set<Trial> {
    // A restart cannot begin until the long waits are over, so it is dealt first and they go to other shards.
    const order = (a: Trial, b: Trial): number => weightOf(b) - weightOf(a) || Number(!!b.waits) - Number(!!a.waits);
    return new Set(trials.toSorted(order).filter((trial) => this.ownerOf(trial) === this.shard.index - 1));
  }

  private ownerOf(trial: Trial): number {
    const { count } = this.shard;
    if (trial.cell) return numberFrom(trial.name) % count;
    const pile = trial.name.startsWith("probe/") ? "probes" : "the rest";
    const loads = this.loads.get(pile) ?? Array<number>(count).fill(0);
    this.loads.set(pile, loads);
    const lightest = loads.indexOf(Math.min(...loads));
    loads[lightest] = (loads[lightest] ?? 0) + weightOf(trial);
    return lightest;
  }
}
