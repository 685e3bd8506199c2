import { numberFrom } from "../../model/event-ids.js";
import { crashedBrokers } from "../../model/plan.js";
import type { Trial } from "./trial.js";

export interface Shard {
  index: number;
  count: number;
}

/** A broker's restart has the machine to itself for about as long as this many generated runs take. */
const RESTART_WEIGHT = 10;

/**
 * Decides which trials are one shard's. Each shard learns the relay's steps for itself, and those of a relay with threads
 * can differ. So a cell goes by its name alone, and the other trials are dealt from piles that hold no cell.
 */
export class Dealer {
  private readonly loads = new Map<string, number[]>();

  constructor(private readonly shard: Shard = { index: 1, count: 1 }) {}

  /** Every shard must ask about the same trials, in the same order. */
  readonly takes = ({ name, cell, waits = false, actions }: Trial): boolean => {
    const { index, count } = this.shard;
    if (cell) return numberFrom(name) % count === index - 1;
    const restarts = crashedBrokers(actions).length > 0;
    const pile = name.startsWith("probe/") && !restarts ? `probes, waiting: ${waits}` : "the rest";
    const loads = this.loads.get(pile) ?? Array<number>(count).fill(0);
    this.loads.set(pile, loads);
    const lightest = loads.indexOf(Math.min(...loads));
    loads[lightest] = (loads[lightest] ?? 0) + (restarts ? RESTART_WEIGHT : 1);
    return lightest === index - 1;
  };
}
