import { median } from "../../harness/model/reading.js";

export interface Pair {
  title: string;
  /** The most that the first may take, as a share of the second. */
  target: number;
  rounds: number;
  /** Each gives milliseconds. */
  ours(): Promise<number>;
  beside(): Promise<number>;
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** Measures the two in turn, so that a change in the machine's load touches both, and prints their ratio. */
export async function compare({ title, target, rounds, ours, beside }: Pair): Promise<void> {
  const [mine, theirs]: [number[], number[]] = [[], []];
  while (mine.length < rounds) {
    theirs.push(await beside());
    mine.push(await ours());
  }
  const ratios = mine.map((ms, index) => ms / (theirs[index] ?? Number.NaN));
  const shown = (ratio: number): string => `${Number(ratio.toPrecision(3))}`;
  const spread =
    rounds > 1 ? `${shown(Math.min(...ratios))} to ${shown(Math.max(...ratios))} in ${rounds} rounds` : "one round";
  const [ratio = 0, myMs = 0, theirMs = 0] = [ratios, mine, theirs].map(median);
  console.log(
    `${title}\n  ${Math.round(myMs)} ms beside ${Math.round(theirMs)} ms: ${shown(ratio)}x (${spread}). Target ${target}x ${ratio <= target ? "met" : "MISSED"}.`,
  );
}
