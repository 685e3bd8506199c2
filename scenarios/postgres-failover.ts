import { applied, failover, heal, runFor, runUntil, type Scenario, scenario, settle } from "../harness/index.js";
import { answered, broken, locking, movedOn, someEvents, TAG } from "./lib/failover.js";

const common = {
  name: "postgres-failover",
  tag: TAG,
  mode: "free",
  config: locking("failover"),
  clusters: ["postgres"],
} satisfies Partial<Scenario>;
const promotion = [someEvents(), runUntil("a", applied({ publish: 2 })), failover("postgres", "promote"), someEvents()];
const switchOver = [someEvents(), settle(), failover("postgres", "switch-over"), someEvents(), runFor(1500), heal()];

export default [
  scenario({
    ...common,
    variant: "polling",
    claim: "A polling relay carries on when a synchronous standby is promoted at the same address.",
    actions: promotion,
    expect: { distinct: 12, facts: (history) => [movedOn(history, "postgres")] },
  }),
  scenario({
    ...common,
    variant: "new-slot",
    claim: "A change-capture relay that quietly makes a new slot after a promotion loses events.",
    config: broken("46-new-slot-after-failover"),
    timing: { recoveryMs: 3000 },
    actions: promotion,
    expect: { violations: ["no-loss"], distinct: 6 },
  }),
  scenario({
    ...common,
    variant: "failover-slot",
    claim: "With a failover slot, on Postgres 17, a change-capture relay loses nothing in a promotion.",
    config: "../fixtures/relays/replication/failover.yaml",
    actions: promotion,
    expect: { distinct: 12, facts: (history) => [movedOn(history, "postgres")] },
  }),
  scenario({
    ...common,
    variant: "read-only",
    claim: "A relay that drops a connection after an error finds the new primary, though the old one stays up.",
    actions: switchOver,
    expect: {
      distinct: 12,
      facts: (history) => [answered(history, "read-only transaction"), movedOn(history, "postgres")],
    },
  }),
  scenario({
    ...common,
    variant: "keeps-read-only",
    claim: "A pool that keeps its connection to the old primary repeats one event and never gets to the next.",
    config: broken("47-keeps-read-only"),
    timing: { recoveryMs: 3000 },
    actions: switchOver,
    expect: { violations: ["progress"], facts: (history) => [answered(history, "read-only transaction")] },
  }),
];
