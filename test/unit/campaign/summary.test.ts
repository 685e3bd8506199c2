import { expect, test } from "vitest";
import { Observations } from "../../../harness/campaign/observations.js";
import { PARTS } from "../../../harness/campaign/plan.js";
import { summarise } from "../../../harness/campaign/summary.js";
import { configWith } from "./runs.js";

/** The summary of a check that made 99 runs of the sweep, and had no time for one more run of this part. */
function summaryWithout(part) {
  const config = configWith();
  const made = Array.from({ length: 99 }, (_, index) => ({ name: `sweep/kill/${index}`, part: "sweep", exposes: [] }));
  const check = {
    context: { subject: { config }, profile: { steps: new Map(), unswept: 0 } },
    scope: { parts: [...PARTS] },
    plan: { cases: [...made, { name: `${part}/silence`, part, exposes: [] }], recoveries: [] },
    log: { made: new Set(made), unfit: new Map() },
    observations: new Observations(config),
    investigator: { explained: new Map(), findings: new Map() },
  };
  return summarise(check, [], []).outcome;
}

test.each([
  ["sweep", ["not every run of the sweep was made"]],
  ["probe", ["not every probe was made"]],
  ["search", []],
])("one run of the %s that the time limit cut off leaves the doubts %j", (part, doubts) => {
  expect(summaryWithout(part)).toMatchObject({ doubts, complete: false });
});
