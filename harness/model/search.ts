/** The index of the first of `sorted` whose key is above `value`, or its length. */
export function indexAfter<T>(sorted: T[], keyOf: (item: T) => number, value: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (keyOf(sorted[middle] as T) > value) high = middle;
    else low = middle + 1;
  }
  return low;
}

export function firstAfter<T>(sorted: T[], keyOf: (item: T) => number, value: number): T | undefined {
  return sorted[indexAfter(sorted, keyOf, value)];
}

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
