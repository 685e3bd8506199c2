import * as act from "../model/builders.js";
import type { Action, Point } from "../model/plan.js";
import { describePoint } from "../model/wording.js";
import { backlogSize, endure, probe } from "./probes.js";
import { WORKLOAD } from "./profile.js";
import { type Context, coastMs, reactionMs, type Trial } from "./trial.js";

const FREEZE_MS = 8000;

/** Runs in which one instance stands still, or several race. */
export function instanceProbes(context: Context): Trial[] {
  const { profile, subject } = context;
  const { config } = subject;
  const { instances } = config.promises;
  const steps = profile.steps.get("a") ?? [];
  const mark = steps.findLast(({ step }) => step.wrote);
  const points: Point[] = [
    act.before({ publish: 1 }),
    act.applied({ publish: 1 }),
    ...(mark ? [act.before(mark.name)] : []),
  ];
  const frozen = endure(config, Math.max(FREEZE_MS, 1.5 * (config.timers.leaseMs ?? 0)) + reactionMs(profile));
  const reach = (point: Point): Action[] => [act.stage({ events: WORKLOAD }), act.runUntil("a", point)];
  if (instances === 1) {
    return [probe("freeze", [], [...reach(act.applied({ publish: 1 })), act.freeze("a"), ...frozen], { waits: true })];
  }
  // The second instance starts late, so that it is always the first that has the older events.
  const successor = [act.start("b"), act.ready("b"), act.stage({ events: WORKLOAD })];
  const backlog = act.stage({ events: backlogSize(context), aggregates: 5, perTransaction: 10 });
  const overTheSuccessor = [
    act.start("b"),
    act.stage({ events: WORKLOAD }),
    act.runUntil("b", act.before({ publish: 1 }), { optional: true }),
    act.hold("b"),
    act.thaw("a"),
    act.coast(coastMs(profile) + reactionMs(profile)),
    act.kill("b"),
  ];
  return [
    probe("instances/backlog", ["instances-repeat", "splits-aggregate"], [backlog], {
      mode: "free",
      relays: instances,
    }),
    probe("instances/trickle", ["instances-repeat"], [act.stage({ events: 40, aggregates: 3, everyMs: 10 })], {
      mode: "free",
      relays: instances,
    }),
    probe("instances/lock-step", ["instances-repeat"], [act.stage({ events: WORKLOAD })], { relays: 2 }),
    probe(
      "instances/held",
      ["splits-aggregate"],
      [...reach(act.before({ publish: 1 })), act.hold("a"), ...successor, act.runFor(reactionMs(profile))],
    ),
    ...points.map((point) =>
      probe(
        `freeze/${describePoint(point)}`,
        ["stale-leader"],
        [...reach(point), act.freeze("a"), ...successor, ...frozen],
        { waits: true },
      ),
    ),
    probe(
      "freeze/over the successor",
      ["stale-leader"],
      [...reach(act.applied({ publish: 1 })), act.freeze("a"), ...frozen, ...overTheSuccessor],
      { waits: true },
    ),
  ];
}
