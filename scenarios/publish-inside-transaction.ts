import { before, drain, kill, runUntil, scenario, stage } from "../harness/index.js";
import { beginOrder, countOrders, DUAL_WRITE, ordersSaved } from "./lib/dual-write.js";

const WAYS_TO_FAIL = [
  { variant: "commit-fails", how: "the COMMIT fails", actions: [stage({ events: 1, end: "rollback" })] },
  {
    variant: "kill",
    how: "the application is killed before its COMMIT",
    actions: [beginOrder(), runUntil("app", before({ query: "COMMIT" })), kill("app")],
  },
];

export default WAYS_TO_FAIL.map(({ variant, how, actions }) =>
  scenario({
    name: "publish-inside-transaction",
    variant,
    claim: `BEGIN; INSERT; publish; COMMIT is no fix: when ${how}, the order is rolled back and its event is not.`,
    config: DUAL_WRITE,
    env: { STRATEGY: "publish-inside-transaction" },
    actions: [...actions, drain(), countOrders()],
    expect: { sends: 1, violations: ["no-phantom"], facts: (history) => [ordersSaved(history, 0)] },
  }),
);
