import { before, fact, failover, runFor, runUntil, type Scenario, scenario, settle, stage } from "../harness/index.js";
import { answered, broken, leaderChanged, locking, nodesUsed, someEvents, TAG } from "./lib/failover.js";

const common = {
  name: "kafka-failover",
  tag: TAG,
  mode: "free",
  config: locking("failover"),
  clusters: ["kafka"],
} satisfies Partial<Scenario>;
const atAPublish = [someEvents(), runUntil("a", before({ publish: 1 }))];
const cutOffAndKilled = [
  ...atAPublish,
  failover("kafka", "isolate-leader"),
  runFor(1000),
  failover("kafka", "kill-leader"),
  settle(),
];

export default [
  scenario({
    ...common,
    variant: "acks-1",
    claim: "With acks=1, an event that the leader has acked is lost when the leader dies before its followers have it.",
    config: broken("44-leader-acks"),
    timing: { recoveryMs: 5000 },
    actions: cutOffAndKilled,
    expect: {
      violations: ["no-loss"],
      facts: ({ steps, sinks }) => {
        const acked = steps.filter(({ operation, outcome }) => operation === "publish" && outcome === "ok");
        const stored = new Set(sinks[0]?.sends.map(({ event }) => event));
        const lost = acked.flatMap(({ events }) => events).filter((event) => !stored.has(event)).length;
        return [fact("an acked event is not in the topic", lost > 0, lost)];
      },
    },
  }),
  scenario({
    ...common,
    variant: "acks-all",
    claim: "With acks=all, the same fault loses nothing.",
    actions: cutOffAndKilled,
    expect: { distinct: 6, facts: (history) => [leaderChanged(history, "kafka")] },
  }),
  scenario({
    ...common,
    variant: "leader-moves",
    claim: "A publish to a broker that no longer leads is refused, and its retry goes to the new leader.",
    actions: [...atAPublish, failover("kafka", "move-leader"), settle()],
    expect: {
      sends: 6,
      distinct: 6,
      facts: (history) => [leaderChanged(history, "kafka"), answered(history, "NOT_LEADER_OR_FOLLOWER")],
    },
  }),
  scenario({
    ...common,
    variant: "too-few-replicas",
    claim: "With one replica in sync, Kafka refuses acks=all, and the events wait in the outbox.",
    actions: [...atAPublish, failover("kafka", "too-few-replicas"), runFor(2000)],
    expect: { distinct: 6, facts: (history) => [answered(history, "NOT_ENOUGH_REPLICAS")] },
  }),
  scenario({
    ...common,
    variant: "rolling-restart",
    claim: "A rolling restart under load loses nothing and keeps each aggregate's order.",
    actions: [
      stage({ events: 80, aggregates: 8, everyMs: 200, background: true }),
      failover("kafka", "rolling-restart"),
    ],
    expect: {
      distinct: 80,
      facts: (history) => {
        const downs = history.nodes?.filter(({ state }) => state === "down").map(({ node }) => node);
        const used = nodesUsed(history, "kafka");
        return [
          fact("each broker was restarted", downs?.join() === "1,2,3", downs),
          fact("the relay followed the leaders", used.length > 1, used),
        ];
      },
    },
  }),
];
