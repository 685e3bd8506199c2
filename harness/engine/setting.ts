import type { BrokerRun } from "../adapters/broker.js";
import type { Database } from "../adapters/postgres/database.js";
import type { Broker, Subject } from "../model/config.js";
import type { Plan } from "../model/plan.js";
import type { Recorder } from "./recorder.js";
import type { Scheduler } from "./scheduler.js";
import type { Sinks } from "./sinks.js";
import type { Lease, Stack } from "./stack.js";
import type { Traffic } from "./traffic.js";

/** What every part of a run works with. */
export interface Setting {
  subject: Subject;
  plan: Plan;
  stack: Stack;
  lease: Lease;
  database: Database;
  brokers: Map<Broker, BrokerRun>;
  sinks: Sinks;
  recorder: Recorder;
  traffic: Traffic;
  scheduler: Scheduler;
  /** Has `work` done when the run ends, in the reverse order of these calls. */
  defer(work: () => unknown): void;
}
