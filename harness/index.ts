// The public API. docs/scenarios.md describes it.
export { type Repeat, repeatsOf } from "./checkers/repeats.js";
export { type RandomOptions, randomScripts } from "./explore/random.js";
export * from "./model/builders.js";
export type { Broker, ConfigInput, Decode, RawMessage, Service } from "./model/config.js";
export type { Failover } from "./model/failovers.js";
export type { Guarantee } from "./model/guarantees.js";
export type { History, Send, Step } from "./model/history.js";
export type { Action, Plan, Point } from "./model/plan.js";
export { idleSteps, labelOf } from "./model/reading.js";
export type { Fact, Finding, Measurement, Results, RunResult, Violation } from "./model/results.js";
export type { Expectation, Property, Scenario, Script } from "./model/scenario.js";
