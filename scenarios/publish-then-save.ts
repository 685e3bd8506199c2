import { drain, scenario, sql, stage } from "../harness/index.js";
import { countOrders, DUAL_WRITE, ordersSaved } from "./lib/dual-write.js";

export default scenario({
  name: "publish-then-save",
  claim: "An insert that fails after the publish leaves an event for an order that does not exist.",
  config: DUAL_WRITE,
  env: { STRATEGY: "publish-then-save" },
  actions: [
    sql("ALTER TABLE orders ADD CONSTRAINT customer_is_not_blocked CHECK (customer <> 1)"),
    stage({ events: [1] }),
    drain(),
    countOrders(),
  ],
  expect: { sends: 1, violations: ["no-phantom"], facts: (history) => [ordersSaved(history, 0)] },
});
