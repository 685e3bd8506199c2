// Sums a check up: how much of its plan was made, and what was left out and why.
import { groupBy } from "../model/reading.js";
import type { Finding, Results, RunResult } from "../model/results.js";
import { plural } from "../model/wording.js";
import type { CheckLog } from "./check-log.js";
import type { Outcome } from "./conclude.js";
import type { Investigator } from "./investigate.js";
import { kindStates } from "./kind-states.js";
import type { Observations } from "./observations.js";
import { type CheckPlan, PARTS, type Scope } from "./plan.js";
import type { Context, TestCase } from "./test-case.js";
import { NOT_EVERY_PROBE } from "./verdict.js";

interface Made {
  context: Context;
  scope: Scope;
  plan: CheckPlan;
  log: CheckLog;
  observations: Observations;
  investigator: Investigator;
  /** Why no fault was tried, if none was. */
  hopeless: string | undefined;
  bail: boolean;
}

type Details = Pick<Results, "coverage" | "doubts" | "kinds" | "measurements" | "hazards" | "leftOut">;

function leftOutOfTheSweep({ profile, subject }: Context): string[] {
  const steps = (profile.steps.get("a")?.length ?? 0) + profile.unswept;
  return [
    "faults just after a reply: the database and broker cannot tell them from faults just before the next request, which the sweep includes",
    profile.unswept > 0 &&
      `${profile.unswept} of the relay's ${steps} steps: with this many, the sweep covers only the publishes and the first uses of each statement`,
    subject.config.consumers.length > 0 && "a silent connection between a consumer and its broker",
  ].filter((line) => line !== false);
}

/** Such as "probe/silence (2), sweep/silence (6)". */
function namesOf(tests: TestCase[]): string {
  const families = groupBy(tests, ({ name, part }) => (part === "search" ? part : name.split("/", 2).join("/")));
  return [...families]
    .map(([name, { length }]) => (length > 1 ? `${name} (${length})` : name))
    .sort()
    .join(", ");
}

export function summarise(made: Made, runs: RunResult[], findings: Finding[]): { outcome: Outcome; details: Details } {
  const { context, scope, plan, log, observations, investigator, hopeless, bail } = made;
  const { profile } = context;
  const unmade = [...plan.cases, ...plan.recoveries].filter((test) => !log.made.has(test) && !log.unfit.has(test));
  const lacks = (part: RunResult["part"]): boolean => unmade.some((test) => test.part === part);
  const coverage = {
    points: plan.cases.filter((test) => test.cell && !log.unfit.has(test)).length,
    tried: runs.filter(({ cell, verdict }) => cell && verdict !== "inconclusive").length,
  };
  const skipped = PARTS.filter((part) => !scope.parts.includes(part));
  const doubts = [
    hopeless !== undefined && `no fault was tried, since ${hopeless}`,
    (lacks("probe") || lacks("recovery")) && NOT_EVERY_PROBE,
    // The runs that `--for` cuts off are the slowest, so a single one may be the run in which the relay hangs.
    lacks("sweep") && "not every run of the sweep was made",
    // An unfinished search matters only if the sweep was skipped, since the search is then the main test.
    lacks("search") && skipped.includes("sweep") && "not every run of the search was made",
  ].filter((doubt) => doubt !== false);
  const aged = [...observations.agedColumns].sort();
  const leftOut = [
    hopeless !== undefined && `every fault, since ${hopeless}`,
    ...skipped.map((part) => `the ${part} (--only)`),
    unmade.length > 0 &&
      `${plural(unmade.length, "run")} ${bail && findings.length > 0 ? "(--bail)" : `(--for): ${namesOf(unmade)}`}`,
    ...context.subject.config.sidecars.map(({ name }) => `faults on the sidecar ${name}`),
    ...(coverage.points > 0 ? leftOutOfTheSweep(context) : []),
    ...[...groupBy([...log.unfit], ([, why]) => why)]
      .map(([why, [first, ...more]]) => `${more.length > 0 ? plural(more.length + 1, "run") : first?.[0].name}: ${why}`)
      .sort(),
    !profile.delivered &&
      !profile.streaming &&
      "checks on row changes: the relay does not mark an event's row, so losses were detected by deadlines",
    aged.length > 0 &&
      `waiting for the relay's timers to run out: the harness aged ${aged.join(", ")} instead. To test how long recovery really takes, set promises.recoveryMs`,
    ...[...investigator.explained]
      .filter(([id]) => !investigator.findings.has(id))
      .sort()
      .map(([id, why]) => `${id} was seen, but ${why}`),
  ].filter((line) => line !== false);
  const { measurements, hazards } = observations;
  return {
    outcome: {
      findings,
      hazards,
      coverage,
      runs,
      doubts,
      complete: unmade.length + skipped.length + doubts.length === 0,
    },
    details: { coverage, doubts, measurements, hazards, leftOut, kinds: kindStates(made, runs, findings) },
  };
}
