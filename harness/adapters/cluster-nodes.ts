// What the brokers' clusters have in common. Nodes are counted from 1, and `down` has those that a run has killed.
import type { NodeState } from "../model/history.js";
import type { NonEmpty } from "../providers/server.js";
import type { Entrance } from "./failover.js";

const numbered = (count: number): number[] => Array.from({ length: count }, (_, index) => index + 1);

export function livingNodes(count: number, down: ReadonlySet<number>): number[] {
  return numbered(count).filter((node) => !down.has(node));
}

/** The first entrance leads to the first node that is up, as a load balancer would. Then each node has its own. */
export function clusterEntrances(nodes: Entrance["listeners"], down: ReadonlySet<number>): NonEmpty<Entrance> {
  const listeners = nodes.map(({ address, upstream }, index) => ({ address, upstream, node: index + 1 }));
  const choose = (): number => (livingNodes(nodes.length, down)[0] ?? 1) - 1;
  return [{ listeners, choose }, ...listeners.map((listener) => ({ listeners: [listener] }))];
}

/** `ledBy` names the partitions or queues that a node leads. */
export function nodeStates(count: number, down: ReadonlySet<number>, ledBy: (node: number) => string[]): NodeState[] {
  return numbered(count).map((node) => {
    if (down.has(node)) return { node, state: "down" };
    const led = ledBy(node);
    return led.length > 0 ? { node, state: "leads", of: led.join(", ") } : { node, state: "follows" };
  });
}
