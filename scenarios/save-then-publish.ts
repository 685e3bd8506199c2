import { before, drain, kill, runUntil, type Scenario, scenario, silence, stage } from "../harness/index.js";
import { beginOrder, countOrders, DUAL_WRITE, ordersSaved } from "./lib/dual-write.js";
import { NO_RECOVERY } from "./lib/relays.js";

const ONCE = { STRATEGY: "save-then-publish" };
const RETRYING = { ...ONCE, PUBLISH_ATTEMPTS: "3" };
const IMPATIENT = { PUBLISH_TIMEOUT_MS: "1000" };

const common = { name: "save-then-publish", config: DUAL_WRITE };
const betweenCommitAndPublish = [stage({ events: 2 }), beginOrder(), runUntil("app", before({ publish: 1 }))];
const killed = [...betweenCommitAndPublish, kill("app"), countOrders(), drain()];
const timedOut = [...betweenCommitAndPublish, silence("app"), countOrders(), drain()];

const losesIt: Pick<Scenario, "timing" | "expect"> = {
  timing: NO_RECOVERY,
  expect: { sends: 2, violations: ["no-loss"], facts: (history) => [ordersSaved(history, 3)] },
};

export default [
  scenario({
    ...common,
    variant: "kill",
    claim: "With no outbox, a kill between the commit and the publish loses the event.",
    env: ONCE,
    actions: killed,
    ...losesIt,
  }),
  scenario({
    ...common,
    variant: "timeout",
    claim: "With no outbox, a publish that times out after the commit loses the event.",
    env: { ...ONCE, ...IMPATIENT },
    actions: timedOut,
    ...losesIt,
  }),
  scenario({
    ...common,
    variant: "timeout-with-retries",
    claim: "Retries in the application get an event past a timeout.",
    env: { ...RETRYING, ...IMPATIENT },
    actions: timedOut,
    expect: { distinct: 3 },
  }),
  scenario({
    ...common,
    variant: "kill-with-retries",
    claim: "Retries in the application die with it, so a kill still loses the event.",
    env: RETRYING,
    actions: killed,
    ...losesIt,
  }),
];
