import { applied, before, failover, runFor, runUntil, type Scenario, scenario, settle } from "../harness/index.js";
import { broken, leaderChanged, locking, movedOn, someEvents, TAG } from "./lib/failover.js";

const common = {
  name: "rabbitmq-failover",
  tag: TAG,
  mode: "free",
  config: locking("quorum"),
} satisfies Partial<Scenario>;
const atAConfirm = [someEvents(), runUntil("a", applied({ publish: 2 }))];
const blockedAndKilled = [
  someEvents(),
  runUntil("a", before({ publish: 1 })),
  failover("rabbitmq", "block-publishers"),
  runFor(3000),
  failover("rabbitmq", "kill-node"),
  settle(),
];

export default [
  scenario({
    ...common,
    variant: "node-killed",
    claim: "A relay that waits for confirms loses nothing when its node is killed.",
    actions: [...atAConfirm, failover("rabbitmq", "kill-node"), someEvents(), settle()],
    expect: { distinct: 12, facts: (history) => [movedOn(history, "rabbitmq")] },
  }),
  scenario({
    ...common,
    variant: "leader-killed",
    claim: "A quorum queue keeps every confirmed message when its leader is killed.",
    actions: [...atAConfirm, failover("rabbitmq", "kill-leader"), someEvents(), settle()],
    expect: { distinct: 12, facts: (history) => [leaderChanged(history, "rabbitmq")] },
  }),
  scenario({
    ...common,
    variant: "blocked",
    claim: "A relay that waits for confirms loses nothing when a memory alarm blocks it and the node then dies.",
    actions: blockedAndKilled,
    expect: { distinct: 6, facts: (history) => [movedOn(history, "rabbitmq")] },
  }),
  scenario({
    ...common,
    variant: "ignores-blocked",
    claim: "A relay that goes on marking while it is blocked loses what the node had yet to read.",
    config: broken("45-ignores-blocked"),
    timing: { recoveryMs: 3000 },
    actions: blockedAndKilled,
    expect: { violations: ["no-loss"] },
  }),
];
