import type { Arbitrary } from "fast-check";
import type { ConfigInput } from "./config.js";
import type { Guarantee } from "./guarantees.js";
import type { History } from "./history.js";
import type { Action, Plan, Timing } from "./plan.js";
import type { Fact, Measurement } from "./results.js";

export interface Expectation {
  /** In each sink. */
  sends?: number;
  distinct?: number;
  /** The scenario passes when exactly these guarantees are violated. None by default. */
  violations?: Guarantee[];
  /** Whatever else must be true of the run. */
  facts?: (history: History, plan: Plan) => Fact[];
}

/** What to run. */
export interface Script {
  /** `lock-step` by default. */
  mode?: Plan["mode"];
  /** Relays that are running before the first action. One by default, if the config has a relay. */
  relays?: number;
  env?: Record<string, string>;
  order?: Plan["order"];
  /** Of the services that the config gives several nodes, only these get them. All do by default. */
  clusters?: Plan["clusters"];
  timing?: Partial<Timing>;
  actions: Action[];
}

interface Heading {
  name: string;
  variant?: string;
  claim: string;
  /** A config file, or a config. Relative paths start at the scenario's file. */
  config: string | ConfigInput;
  /** A scenario with a tag runs only when it is named or its tag is asked for. */
  tag?: string;
  expect?: Expectation;
  measure?: (history: History) => Measurement[];
}

export interface Scenario extends Heading, Script {}

/** A scenario whose scripts fast-check generates. It fails with the smallest failing one. */
export interface Property extends Heading {
  cases: number;
  scripts: Arbitrary<Script>;
  /** Run first, as part of `cases`. */
  examples?: Script[];
}

export function fullName({ name, variant }: Heading): string {
  return variant === undefined ? name : `${name}/${variant}`;
}
