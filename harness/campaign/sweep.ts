import type { Attempt } from "../engine/attempt.js";
import * as act from "../model/builders.js";
import type { Kind } from "../model/kinds.js";
import type { Action, Point } from "../model/plan.js";
import { labelOf } from "../model/reading.js";
import { describePoint } from "../model/wording.js";
import { type NamedStep, namedSteps } from "./points.js";
import { WORKLOAD } from "./profile.js";
import { type Context, coastMs, type Trial } from "./trial.js";

/** The likeliest to find something come first. */
const FAULTS = ["kill", "refuse", "cut", "terminate", "terminate-backend", "outage", "reset", "silence"] as const;
type SweepFault = (typeof FAULTS)[number];

const BRIEF_OUTAGE_MS = 100;

const EXPOSES: Record<SweepFault, Kind[]> = {
  kill: ["marks-early", "orphans-claim", "confirms-early", "unstable-id"],
  refuse: ["ignores-refusal", "retry-overtaken"],
  cut: ["never-recovers", "reuses-sequence"],
  terminate: ["marks-early", "orphans-claim"],
  "terminate-backend": ["never-recovers"],
  outage: ["never-recovers"],
  reset: ["never-recovers"],
  silence: ["no-deadline"],
};

interface Spot {
  point: Point;
  /** The first step with its statement. Faults of a whole link cannot tell the others from it. */
  first: boolean;
}

/**
 * No service can tell a step's `after` from the next step's `before`, so only the last step has both. A step with no
 * reply has no `applied`.
 */
function spotsOf(steps: NamedStep[]): Spot[] {
  return steps.flatMap(({ step, name }, index) => {
    const first =
      steps.findIndex((other) => other.step.service === step.service && other.step.statement === step.statement) ===
      index;
    const phases: Point["phase"][] = ["before"];
    if (step.answered !== undefined) phases.push("applied");
    if (index === steps.length - 1) phases.push("after");
    return phases.map((phase) => ({ point: { phase, ...name }, first }));
  });
}

function applies(fault: SweepFault, { point, first }: Spot): boolean {
  if (fault === "refuse") return point.operation === "publish" && point.phase === "before";
  if (fault === "outage" || fault === "reset" || fault === "silence") return first && point.phase === "before";
  return true;
}

function actionsOf({ profile, subject }: Context, actor: string, fault: SweepFault, point: Point): Action[] {
  const restart = [act.kill(actor), act.restart(actor)];
  // While the publish is held, a relay that does not wait for it gets to record it as done.
  const lingering =
    point.operation === "publish" && point.phase !== "after" ? [act.hold(actor), act.coast(coastMs(profile))] : [];
  const recovery = subject.config.promises.recovery === "on-restart" ? [act.coast(coastMs(profile)), ...restart] : [];
  const there = act.runUntil(actor, point);
  switch (fault) {
    case "kill":
      return [there, ...lingering, ...restart];
    case "terminate":
      return [there, act.terminate(actor), act.restart(actor)];
    case "outage":
    case "reset":
      return [
        there,
        act.network(actor, point.service ?? "postgres", fault),
        act.runFor(BRIEF_OUTAGE_MS),
        act.heal(),
        ...recovery,
      ];
    default:
      return [there, { do: fault, actor }, ...recovery];
  }
}

function cell(point: string, fault: SweepFault, actions: Action[], exposes: Kind[]): Trial {
  return {
    name: `sweep/${fault}/${point}`,
    cell: { point, fault },
    exposes,
    waits: fault === "silence",
    actions: [act.stage({ events: WORKLOAD }), ...actions],
  };
}

/** Long statements can begin alike. */
function distinct(trials: Trial[]): Trial[] {
  const uses = new Map<string, number>();
  return trials.map((trial) => {
    const use = (uses.get(trial.name) ?? 0) + 1;
    uses.set(trial.name, use);
    if (use === 1 || !trial.cell) return trial;
    return { ...trial, name: `${trial.name} (${use})`, cell: { ...trial.cell, point: `${trial.cell.point} (${use})` } };
  });
}

/** Every point of the small workload with every fault that applies there. */
export function sweep(context: Context): Trial[] {
  const { profile, subject } = context;
  const spots = spotsOf(profile.steps.get("a") ?? []);
  const ofRelay = FAULTS.flatMap((fault) =>
    spots
      .filter((spot) => applies(fault, spot))
      .map(({ point }) => cell(describePoint(point), fault, actionsOf(context, "a", fault, point), EXPOSES[fault])),
  );
  // A consumer does the same for each event, and a run with consumers is slow.
  const ofConsumers = subject.config.consumers.flatMap(({ name }) =>
    spotsOf(profile.steps.get(name) ?? [])
      .filter(({ first, point }) => first && point.phase === "before")
      .map(({ point }) => ({
        ...cell(`${name}: ${describePoint(point)}`, "kill", [act.runUntil(name, point), act.kill(name)], []),
        consumers: true,
      })),
  );
  return distinct([...ofRelay, ...ofConsumers]);
}

/** Runs with one fault each, whose recoveries show the points for a second. */
export function scouts(context: Context): Trial[] {
  const steps = context.profile.steps.get("a") ?? [];
  const publish = steps.find(({ step }) => step.operation === "publish");
  const mark = steps.findLast(({ step }) => step.wrote);
  // With every event in the broker, a run would settle before a recovery that comes on a timer.
  const sendsAll = publish?.step.events.length === WORKLOAD.length;
  const firstFaults: [SweepFault, NamedStep | undefined, Point["phase"]][] = [
    ["refuse", publish, "before"],
    ["kill", publish, sendsAll ? "before" : "applied"],
    ["cut", publish, "applied"],
    ["cut", mark, "before"],
  ];
  return firstFaults.flatMap(([fault, target, phase]) => {
    if (!target) return [];
    const point: Point = {
      phase: phase === "applied" && target.step.answered === undefined ? "after" : phase,
      ...target.name,
    };
    const actions = [act.stage({ events: WORKLOAD }), ...actionsOf(context, "a", fault, point)];
    return [{ name: `recovery/${fault} ${describePoint(point)}`, exposes: EXPOSES[fault], actions }];
  });
}

/** A kill and a cut at each step that only a recovery has: a statement not seen before, or the first retry. */
export function secondFaults(context: Context, recoveries: { scout: Trial; done: Attempt }[]): Trial[] {
  // An empty statement, with which a pool tests a connection, would match every query.
  const known = new Set(["", ...(context.profile.steps.get("a") ?? []).map(({ step }) => step.statement)]);
  const trials = recoveries.flatMap(({ scout, done }) => {
    const steps =
      done.doubts.length + done.violations.length > 0
        ? []
        : namedSteps(done.history, "a", done.moments[scout.actions.length] ?? 0).named;
    const struck = scout.actions.find((action) => action.do === "run-until")?.point.event;
    // The events of a batch can come in another order each time.
    const retry = steps.find(
      ({ step }) => step.operation === "publish" && step.events.some((one) => labelOf(done.history, one) === struck),
    );
    const fresh = steps.filter(
      ({ step }) => step.operation === "query" && !known.has(step.statement) && known.add(step.statement),
    );
    // A refused publish is still on its way when the second wait begins, and is the first that it counts.
    const refused = scout.actions.some((action) => action.do === "refuse");
    const again = retry && { ...retry, name: { ...retry.name, event: struck, nth: refused ? 2 : undefined } };
    const targets = [...fresh, ...(again ? [again] : [])];
    return spotsOf(targets).flatMap(({ point }) =>
      (["kill", "cut"] as const).map((fault) => {
        const where = `${scout.name.replace("recovery/", "after a ")}, ${describePoint(point)}`;
        const actions = [...scout.actions.slice(1), ...actionsOf(context, "a", fault, point)];
        return cell(where, fault, actions, refused && fault === "kill" ? ["miscredits-ack"] : EXPOSES[fault]);
      }),
    );
  });
  return distinct(trials);
}
