import {
  applied,
  before,
  fact,
  failover,
  type History,
  heal,
  hold,
  ready,
  runFor,
  runUntil,
  type Scenario,
  scenario,
  settle,
  start,
  terminateBackend,
} from "../harness/index.js";
import { broken, locking, someEvents, TAG } from "./lib/failover.js";

const common = { name: "pooler", tag: TAG, mode: "free", config: locking("pooler") } satisfies Partial<Scenario>;
const rival = [
  someEvents(),
  runUntil("a", before({ publish: 1 })),
  hold("a"),
  start("b"),
  ready("b"),
  runFor(200),
  heal(),
];

function publishers({ steps }: History, wanted: string) {
  const who = [
    ...new Set(
      steps.filter(({ operation, events }) => operation === "publish" && events.includes(0)).map(({ actor }) => actor),
    ),
  ];
  return [fact(`the first event was published by ${wanted}`, who.join(" and ") === wanted, who)];
}

export default [
  scenario({
    ...common,
    variant: "transaction-lock",
    claim: "A lock that lasts for a transaction keeps a second instance out, also in transaction mode.",
    actions: rival,
    expect: { sends: 6, distinct: 6, facts: (history) => publishers(history, "a") },
  }),
  scenario({
    ...common,
    variant: "session-lock",
    claim: "In transaction mode, two instances can both hold one session advisory lock.",
    config: broken("48-lock-behind-pooler"),
    relays: 2,
    actions: [someEvents(), settle(), someEvents(), settle(), someEvents()],
    mode: "lock-step",
    expect: { violations: ["bounded-duplicates"] },
  }),
  scenario({
    ...common,
    variant: "listen",
    claim: "In transaction mode, LISTEN succeeds and no notification ever comes.",
    config: broken("49-listen-behind-pooler"),
    actions: [someEvents(), settle(), someEvents()],
    expect: { violations: ["progress"] },
  }),
  scenario({
    ...common,
    variant: "restart",
    claim: "A restart of the pooler in the middle of a batch repeats its beginning and loses nothing.",
    actions: [
      someEvents(),
      runUntil("a", applied({ publish: 2 })),
      failover("postgres", "restart-pooler"),
      runFor(300),
    ],
    expect: { distinct: 6 },
  }),
  scenario({
    ...common,
    variant: "server-connection",
    claim: "A relay carries on when the pooler's connection to Postgres is replaced, or ended in mid-transaction.",
    actions: [
      someEvents(),
      settle(),
      failover("postgres", "replace-server-connections"),
      someEvents(),
      runUntil("a", applied({ publish: 2 })),
      terminateBackend("a"),
    ],
    expect: {
      distinct: 12,
      facts: ({ output }) => {
        const told = output.some(({ text }) => /terminat|conn crashed/i.test(text));
        return [fact("the relay's own backend was ended", told, told)];
      },
    },
  }),
];
