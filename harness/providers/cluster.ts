import type { Cluster, NonEmpty, Server } from "./server.js";

export function clusterOf<Details extends object>(nodes: NonEmpty<Server>, details: Details): Cluster<Details> {
  const died = Promise.race(nodes.map((node) => node.died));
  died.catch(() => {});
  return { nodes, details, died, stop: async () => void (await Promise.all(nodes.map((node) => node.stop()))) };
}

/** Starts the nodes side by side. If one fails, the others are stopped once every start has ended. */
export async function startCluster<Node, Details extends object>(
  { nodes, details }: { nodes: NonEmpty<Node>; details: Details },
  start: (node: Node) => Promise<Server>,
): Promise<Cluster<Details>> {
  const starts = nodes.map(start) as NonEmpty<Promise<Server>>;
  try {
    return clusterOf(await Promise.all(starts), details);
  } catch (error) {
    // A node that is still starting may need the others for its quorum, and would otherwise wait out its deadline.
    await Promise.allSettled(starts);
    await Promise.allSettled(starts.map(async (node) => (await node).stop()));
    throw error;
  }
}

/** Makes one cluster of several, which then die and stop together. The first node stays the first. */
export function joined<Details extends object>(main: Cluster<Details>, others: Cluster[]): Cluster<Details> {
  return clusterOf([...main.nodes, ...others.flatMap(({ nodes }) => nodes)], main.details);
}

/** A cluster as its clients see it when they all use its first node. */
export function serverOf<Details extends object>({ nodes, details, died, stop }: Cluster<Details>): Server & Details {
  return { ...nodes[0], ...details, died, stop };
}
