import type { BrokerRun } from "../adapters/broker.js";
import type { Store } from "../adapters/store.js";
import type { Broker, Subject } from "../model/config.js";
import type { Values } from "../model/placeholders.js";
import type { Plan } from "../model/plan.js";
import type { Clock } from "./clock.js";
import type { Journal } from "./journal.js";
import type { RowWatch } from "./row-watch.js";
import type { Scheduler } from "./scheduler.js";
import type { Sinks } from "./sinks.js";
import type { Lease, Stack } from "./stack.js";
import type { Traffic } from "./traffic.js";

/** The parts of a run that others are built on. Each of those names the few that it needs, with `Needs`. */
export interface RunContext {
  subject: Subject;
  plan: Plan;
  clock: Clock;
  stack: Stack;
  lease: Lease;
  store: Store;
  brokers: Map<Broker, BrokerRun>;
  sinks: Sinks;
  /** Their placeholders. */
  sidecars: Values;
  rows: RowWatch;
  journal: Journal;
  traffic: Traffic;
  scheduler: Scheduler;
  /** Has `work` done when the run ends, in the reverse order of these calls. */
  defer(work: () => unknown): void;
}

export type Needs<Part extends keyof RunContext> = Pick<RunContext, Part>;
