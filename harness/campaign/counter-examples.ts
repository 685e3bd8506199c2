// Picks the run that best shows a violation: shrinks it, and measures how often it reproduces.
import type { RunSpec } from "../engine/execute.js";
import { type Run, repeatOf, withTiming } from "../engine/run.js";
import type { Plan } from "../model/plan.js";
import { type Finding, findingId, type Violation } from "../model/results.js";
import type { MakeRun, Sighting } from "./confirm.js";
import { shrink } from "./shrink.js";
import { type Context, shortDeadlines } from "./test-case.js";
import { kindOf } from "./worlds.js";

/** Shrinking and replaying each get about this long, within their limits on runs. */
const BUDGET_MS = 30_000;
const SHRINK_RUNS = { least: 3, most: 30 };
const REPLAYS = { least: 2, most: 5 };
/** How many other runs are replayed, if the smallest that showed a violation never shows it again. */
const OTHER_EXAMPLES = 2;

type Rate = Finding["replays"];

interface Example {
  sighting: Sighting;
  rate: Rate;
  shrunk: boolean;
}

const violationIn = ({ violations }: Run, id: string): Violation | undefined =>
  violations.find((one) => findingId(one) === id);

/** The relay's slowest recovery from the earlier faults of a chain. A shortened deadline must allow for it. */
function slowestCatchUpMs({ spec, moments, missed: [end] }: Run): number {
  const lengths = spec.plan.actions
    .slice(0, end)
    .map((action, index) => (action.do === "catch-up" ? (moments[index + 1] ?? 0) - (moments[index] ?? 0) : 0));
  return Math.max(0, ...lengths) / 1000;
}

export class CounterExamples {
  constructor(
    private readonly context: Context,
    private readonly make: MakeRun,
  ) {}

  /** How many reruns with short deadlines fit into the budget. Zero if a single one would use it up. */
  private affordable({ least, most }: typeof REPLAYS, { run, violation }: Sighting): number {
    const { actions } = run.spec.plan;
    // With a short deadline every relay seems to hang on a silent connection, so there is no quick sign of that.
    if (violation.needsConfirming && actions.some((action) => action.do === "silence")) return 0;
    const waitedMs = actions.reduce((sum, action) => sum + (action.do === "run-for" ? action.ms : 0), 0);
    const runMs = 2 * this.context.profile.startMs + (shortDeadlines(this.context).recoveryMs ?? 0) + waitedMs;
    return waitedMs > BUDGET_MS ? 0 : Math.max(least, Math.min(most, Math.floor(BUDGET_MS / runMs)));
  }

  /** Makes a run with short deadlines, unless the violation is a slow recovery, which needs the real one. */
  private async quickly(spec: RunSpec, { run, violation }: Sighting): Promise<Run> {
    const timing =
      violation.cause === "slower-than-promised" ? {} : shortDeadlines(this.context, slowestCatchUpMs(run));
    return { ...(await this.make(withTiming(spec, timing))), spec };
  }

  /** Whether the run has large ids or a time zone, and never shows the violation without them. A race would, at times. */
  async needsItsWorld(id: string, { run, violation }: Sighting): Promise<boolean> {
    if (!kindOf(run.spec.plan.world)) return false;
    const spec = { ...run.spec, plan: { ...run.spec.plan, world: {} } };
    return (await this.rateOf(id, { run: { ...run, spec }, violation })).reproduced === 0;
  }

  /** The first counter-example that comes back in a replay. The smallest run may have failed only under load. */
  async surest(id: string, [first, ...others]: Sighting[]): Promise<Example> {
    const smallest = await this.smallest(id, first as Sighting);
    if (smallest.rate.tried === 0 || smallest.rate.reproduced > 0) return smallest;
    for (const sighting of others.slice(0, OTHER_EXAMPLES)) {
      const rate = await this.rateOf(id, sighting);
      if (rate.reproduced > 0) return { sighting, rate, shrunk: false };
    }
    return smallest;
  }

  private async smallest(id: string, first: Sighting): Promise<Example> {
    let sighting = first;
    const end = performance.now() + 2 * BUDGET_MS;
    const stillShows = async (plan: Plan): Promise<boolean> => {
      const run = await this.quickly({ ...first.run.spec, plan, schedule: undefined }, first);
      const violation = violationIn(run, id);
      // A catch-up that runs out of time is how a stall shows in a chain.
      const sound =
        run.missed.every((index) => plan.actions[index]?.do === "catch-up") && run.doubts.length <= run.missed.length;
      if (violation && sound) sighting = { run, violation, hurried: true };
      return violation !== undefined && sound;
    };
    const budget = this.affordable(SHRINK_RUNS, first);
    await shrink(repeatOf(first.run).plan, stillShows, budget, () => performance.now() > end);
    const best = { sighting, rate: await this.rateOf(id, sighting), shrunk: budget > 0 };
    if (best.rate.reproduced === best.rate.tried || sighting === first) return best;
    // Shrinking can leave a race where there was none, and a run that always fails is worth more than a small one.
    const rate = await this.rateOf(id, first);
    return rate.reproduced > best.rate.reproduced ? { sighting: first, rate, shrunk: false } : best;
  }

  async rateOf(id: string, sighting: Sighting): Promise<Rate> {
    const rate = { tried: 0, reproduced: 0 };
    const end = performance.now() + BUDGET_MS;
    for (
      ;
      rate.tried < this.affordable(REPLAYS, sighting) && (rate.tried < REPLAYS.least || performance.now() < end);
      rate.tried++
    ) {
      if (violationIn(await this.quickly(repeatOf(sighting.run), sighting), id)) rate.reproduced += 1;
    }
    return rate;
  }
}
