import { messageOf } from "../model/errors.js";
import type { Fact, RunResult, Verdict } from "../model/results.js";
import type { Scenario } from "../model/scenario.js";
import { describeAction, plural } from "../model/wording.js";
import type { Attempt } from "./attempt.js";

/** What a run is held to, beyond the guarantees. */
export type Terms = Partial<Pick<Scenario, "claim" | "expect" | "measure">>;

function factsOf({ sinks, history, job }: Attempt, { expect = {} }: Terms): Fact[] {
  const counts = Object.entries(sinks).flatMap(([name, sink]) =>
    (["sends", "distinct"] as const).flatMap((count): Fact[] => {
      const wanted = expect[count];
      return wanted === undefined
        ? []
        : [
            {
              says: `${name}: ${count === "sends" ? plural(wanted, "send") : `${wanted} distinct`}`,
              holds: sink[count] === wanted,
              observed: `${sink[count]}`,
            },
          ];
    }),
  );
  try {
    return [...counts, ...(expect.facts?.(history, job.plan) ?? [])];
  } catch (error) {
    return [...counts, { says: "the scenario's facts can be worked out", holds: false, observed: messageOf(error) }];
  }
}

function verdictOf(
  { violations, doubts }: Attempt,
  facts: Fact[],
  { expect }: Terms,
): { verdict: Verdict; reason?: string } {
  const expected = expect?.violations ?? [];
  if (violations.some(({ guarantee }) => !expected.includes(guarantee))) return { verdict: "fail" };
  if (doubts.length > 0) return { verdict: "inconclusive", reason: doubts.join("; ") };
  const absent = expected.filter((name) => !violations.some(({ guarantee }) => guarantee === name));
  if (absent.length > 0)
    return { verdict: "fail", reason: `the expected violation of ${absent.join(" and ")} was not found` };
  return { verdict: facts.every(({ holds }) => holds) ? "pass" : "fail" };
}

/** A run's row in the results, but for the path of its replay file. */
export function resultOf(name: string, done: Attempt, terms: Terms = {}): Omit<RunResult, "replay"> {
  const { history, job, sinks, violations, guarantees, historyDigest, durationMs } = done;
  const sound = done.doubts.length === 0;
  const facts = sound ? factsOf(done, terms) : [];
  return {
    scenario: name,
    claim: terms.claim,
    ...verdictOf(done, facts, terms),
    expected: terms.expect?.violations ?? [],
    mode: job.plan.mode,
    seed: job.plan.seed,
    actions: job.plan.actions.map(describeAction),
    sinks,
    violations,
    guarantees,
    facts,
    measurements: (sound && terms.measure?.(history)) || [],
    historyDigest,
    durationMs,
    history,
  };
}
