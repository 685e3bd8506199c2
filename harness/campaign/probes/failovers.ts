// The faults of clusters, standbys and poolers, for the set-ups that the config turns on.
import { isDatabase } from "../../adapters/products.js";
import * as act from "../../model/builders.js";
import type { Broker, Service } from "../../model/config.js";
import { stagesInRelay } from "../../model/config.js";
import type { Failover } from "../../model/failovers.js";
import type { Action, Point } from "../../model/plan.js";
import { type SetUpOf, setUpsOf } from "../../model/set-ups.js";
import { describePoint } from "../../model/wording.js";
import { type Context, reactionMs, type TestCase } from "../test-case.js";
import { servicesOf } from "./links.js";
import { afterBackingOff, endure, OUTAGE_MS, probe, workload } from "./probe.js";

/** Time for a relay that has lost its connections to make new ones. */
const RECONNECT_MS = 1500;
/** About how long a rolling restart takes, during which events keep coming. */
const ROLL = { events: 100, everyMs: 250 };

/** Where a fault is tried: around the first publish and, for the database, with the mark's reply withheld. */
function pointsFor({ profile }: Context, service: Service): Point[] {
  const first = { publish: 1, on: isDatabase(service) ? undefined : (service as Broker) };
  const mark = profile.steps.get("a")?.findLast(({ marks }) => marks);
  return [act.before(first), act.applied(first), ...(mark && isDatabase(service) ? [act.applied(mark.name)] : [])];
}

/** What follows the point. Later events go through whatever the fault has left. */
function sequel(context: Context, service: Service, how: Failover): Action[] {
  const [fault, reaction] = [act.failover(service, how), reactionMs(context.profile)];
  const then = (next: Failover): Action[] => [act.failover(service, next), workload(), act.settle()];
  switch (how) {
    case "isolate-leader":
      return [fault, act.runFor(reaction + 500), ...then("kill-leader")];
    case "too-few-replicas":
      return [fault, workload(), ...endure(OUTAGE_MS)];
    case "block-publishers":
      return [fault, workload(), ...endure(OUTAGE_MS), ...then("kill-node")];
    case "rolling-restart":
      return [act.stage({ ...ROLL, aggregates: 5, background: true }), fault];
    case "switch-over":
    case "restart-pooler":
      return [fault, workload(), act.runFor(reaction + RECONNECT_MS), act.heal(), workload()];
    case "replace-server-connections":
      return [fault, act.runFor(reaction), act.stage({ events: 40, aggregates: 3, everyMs: 10 })];
    default:
      return then(how);
  }
}

const AT_ONE_POINT: Failover[] = ["isolate-leader", "too-few-replicas", "block-publishers", "rolling-restart"];

function probesOf(context: Context, { service, exposes }: SetUpOf, how: Failover): TestCase[] {
  const { config } = context.subject;
  const more: Partial<TestCase> = { mode: "free", timing: afterBackingOff(context, OUTAGE_MS) };
  const made = (where: string, first: Action[], own: Partial<TestCase> = {}): TestCase =>
    probe(`failover/${service} ${how}/${where}`, [exposes], [...first, ...sequel(context, service, how)], {
      ...more,
      ...own,
    });
  const points = pointsFor(context, service).slice(0, AT_ONE_POINT.includes(how) ? 1 : undefined);
  const atPoints = points.map((point) => made(describePoint(point), [workload(), act.runUntil("a", point)]));
  if (!isDatabase(service)) return atPoints;
  const application = config.stage.command ? "app" : stagesInRelay(config) && "a";
  const commit: Point = { phase: "applied", service, statement: "COMMIT" };
  const inDoubt = application && [
    act.stage({ events: 1, background: true }),
    act.runUntil(application, commit, { optional: true }),
  ];
  return [
    ...atPoints,
    made("idle", [workload(), act.settle()], { relays: Math.min(config.promises.instances, 2) }),
    ...(inDoubt && how === "promote" ? [made("the application's COMMIT", inDoubt)] : []),
  ];
}

export function failoverProbes(context: Context): TestCase[] {
  const { config } = context.subject;
  return setUpsOf(config)
    .filter(({ on, service }) => on && servicesOf(config).includes(service))
    .flatMap((setUp) => setUp.failovers.flatMap((how) => probesOf(context, setUp, how)));
}
