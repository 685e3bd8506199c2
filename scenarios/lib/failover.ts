import { type Fact, fact, type History, type Service, stage } from "../../harness/index.js";

export const TAG = "failover";
export const locking = (config: "failover" | "quorum" | "pooler"): string =>
  `../fixtures/relays/locking/${config}.yaml`;
export const broken = (folder: string): string => `../fixtures/broken/${folder}/crashtest.yaml`;

export const someEvents = () => stage({ events: 6, aggregates: 3 });

/** The nodes to which the relay sent its requests, in the order in which it first did. */
export function nodesUsed({ steps }: History, service: Service): number[] {
  return [...new Set(steps.flatMap((step) => (step.service === service && step.sent && step.node) || []))];
}

export function movedOn(history: History, service: Service): Fact {
  const used = nodesUsed(history, service);
  return fact("the relay went on from the first node to the second", used.join() === "1,2", used);
}

export function leaderChanged({ nodes = [] }: History, service: Service): Fact {
  const leaders = nodes.filter((one) => one.service === service && one.state === "leads");
  const before = new Map(leaders.toReversed().map(({ node, of }) => [node, of]));
  const first = nodes.find((one) => one.service === service && one.state !== "leads" && before.has(one.node));
  const changed = first !== undefined || leaders.some(({ node, of }) => before.get(node) !== of);
  return fact(
    "another node took the lead",
    changed,
    leaders.map(({ node, of }) => `${node}${of ? ` (${of})` : ""}`).join(", "),
  );
}

export function answered({ steps }: History, error: string): Fact {
  const count = steps.filter(({ reply }) => reply?.includes(error)).length;
  return fact(`the server answered "${error}"`, count > 0, count);
}
