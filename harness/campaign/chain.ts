import type { Attempt } from "../engine/attempt.js";
import type { Job } from "../engine/execute.js";
import { hashOf } from "../model/event-ids.js";
import type { Action } from "../model/plan.js";
import { WORKLOAD } from "./profile.js";
import { type Context, jobFor, type Trial } from "./trial.js";

const AGGREGATES = Math.max(...WORKLOAD);

/** `action` for aggregates that no earlier link of the chain has used. */
function shifted(action: Action, link: number): Action {
  const shift = (aggregate: number): number => aggregate + link * AGGREGATES;
  if (action.do === "stage" && Array.isArray(action.events)) return { ...action, events: action.events.map(shift) };
  if (action.do !== "run-until" || action.point.event === undefined) return action;
  const event = action.point.event.replace(/^agg-(\d+)/, (_, aggregate) => `agg-${shift(Number(aggregate))}`);
  return { ...action, point: { ...action.point, event } };
}

/**
 * Several cells of the sweep in one run. Starting the relay is nearly the whole cost of a run, so the process that
 * recovers from one fault is the victim of the next. The relay must catch up after each, before a later write or restart
 * could help it. A chain can only clear its cells: whatever else it shows is tried again alone.
 */
export class Chain {
  readonly job: Job;
  /** The index of each link's first action. */
  private readonly starts: number[] = [];

  constructor(
    private readonly context: Context,
    readonly links: Trial[],
  ) {
    const actions: Action[] = [];
    for (const [index, link] of links.entries()) {
      this.starts.push(actions.length);
      actions.push(...link.actions.map((action) => shifted(action, index)), {
        do: "catch-up",
        marked: context.profile.marks,
      });
    }
    this.job = jobFor(context, { name: links.map(({ name }) => name).join(), exposes: [], actions });
  }

  /** How many links `done` has cleared, and the one that stopped it, if that is known. */
  outcome(done: Attempt): { cleared: number; culprit: number | undefined } {
    const linkOf = (action: number): number => this.starts.findLastIndex((start) => start <= action);
    const [missed] = done.missed;
    if (done.history.spoiled) return { cleared: 0, culprit: Math.max(0, linkOf(done.moments.length - 1)) };
    if (done.violations.length > 0 || done.doubts.length > done.missed.length)
      return { cleared: 0, culprit: undefined };
    return missed === undefined
      ? { cleared: this.links.length, culprit: undefined }
      : { cleared: linkOf(missed), culprit: linkOf(missed) };
  }

  /** The part of `done` that belongs to one cleared link. Its job is the link alone. */
  share(done: Attempt, index: number): Attempt {
    const { events, sinks } = done.history;
    const own = (event: number): boolean => Math.ceil((events[event]?.aggregate ?? 0) / AGGREGATES) === index + 1;
    const counts = sinks.map(({ name, sends }) => {
      const mine = sends.map(({ event }) => event).filter(own);
      const stale = mine.filter((event, at) =>
        mine.slice(0, at).some((other) => other > event && events[other]?.aggregate === events[event]?.aggregate),
      );
      return [name, { sends: mine.length, distinct: new Set(mine).size, staleRepeats: stale.length }];
    });
    return {
      ...done,
      job: jobFor(this.context, this.links[index] as Trial),
      schedule: [],
      missed: [],
      doubts: [],
      sinks: Object.fromEntries(counts),
      historyDigest: hashOf(done.historyDigest, index).slice(0, 16),
      durationMs: Math.round(done.durationMs / this.links.length),
    };
  }
}
