import { type Action, type Fact, fact, type History, sql, stage } from "../../harness/index.js";
import { observed } from "./observed.js";

export const DUAL_WRITE = "../fixtures/dual-write/crashtest.yaml";

/** Asks for one order and goes on at once, so that the next point is met inside that request. */
export const beginOrder = (): Action => stage({ events: 1, background: true });

export const countOrders = (): Action => sql("SELECT count(*)::int FROM orders", "orders");

export function ordersSaved(history: History, wanted: number): Fact {
  const orders = observed(history, "orders");
  return fact(`orders in the database: ${wanted}`, orders === wanted, orders);
}
