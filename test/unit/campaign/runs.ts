// Runs and violations for the tests of confirmation, with only what that reads.
import { configSchema } from "../../../harness/model/config.js";
import { Story } from "../checkers/story.js";

export const TIMING = { recoveryMs: 10_000, perEventMs: 1, silenceMs: 1000, quietMs: 100, idleMs: 1000 };

export const configWith = (fields = {}) =>
  configSchema.parse({ name: "any", stage: { sql: "" }, sinks: [{ kafka: { topic: "orders" } }], ...fields });

export function violation(id: string, fields = {}) {
  const [guarantee, cause] = id.split("/");
  const needsConfirming = guarantee !== "order";
  return { guarantee, cause, message: id, count: 1, events: [0], steps: [], faults: [], needsConfirming, ...fields };
}

export const STALL = violation("progress/never-recovers", { kind: "never-recovers" });
export const LATE = violation("progress/slower-than-promised");
export const LOSS = violation("no-loss/marks-early", { kind: "marks-early" });
export const REPEAT = violation("bounded-duplicates/instances-repeat");
export const DISORDER = violation("order/wrong-key");
export const MISSED = { kind: "not-reached", text: "it never reached the point" };

const killed = () => new Story().stage(1).kill().relay([0]);

/** A run in which a kill landed. Its seed tells it from others. */
export function runWith(
  violations = [],
  { seed = 0, starvedMs = 0, drain = {}, doubts = [], config = {}, story = killed(), plan = {} } = {},
) {
  const judgement = story.drain();
  const { history } = story;
  Object.assign(history.drain, drain);
  history.load.actorsMs = starvedMs;
  const guarantees = { ...judgement.guarantees };
  for (const { guarantee } of violations) guarantees[guarantee] = { state: "violated" };
  const spec = {
    subject: { config: configWith(config) },
    plan: { mode: "lock-step", seed, relays: 1, actions: [], timing: TIMING, ...plan },
  };
  const rest = { schedule: [], moments: [], missed: [], durationMs: 1, unredacted: { history, redact: String } };
  return { ...judgement, ...rest, history, guarantees, violations, doubts, spec };
}
