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

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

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
  const outcome = median(ratios) <= target ? "met" : "MISSED";
  console.log(
    `${title}\n  ${Math.round(median(mine))} ms beside ${Math.round(median(theirs))} ms: ${shown(median(ratios))}x (${spread}). Target ${target}x ${outcome}.`,
  );
}
