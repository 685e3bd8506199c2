import { describe, expect, test } from "vitest";
import { whyUnfit } from "../../../harness/campaign/test-case.js";
import { LOSS, MISSED, runWith } from "./runs.js";

const actions = ["stage", "run-until", "cut", "run-until", "kill"].map((name) => ({ do: name }));
const second = { actions, mayNotCome: "a timer" };
const missing = (action, violations = [], doubts = [MISSED]) => ({
  ...runWith(violations, { doubts }),
  missed: [action],
});

describe("a second fault at a statement that one recovery showed", () => {
  test("is left out when only that statement did not come", () => {
    expect(whyUnfit(second, missing(3))).toBe("a timer");
  });

  test.each([
    ["the statement came", second, runWith()],
    ["the first point was missed", second, missing(1)],
    ["the run showed a violation", second, missing(3, [LOSS])],
    ["the run had another doubt", second, missing(3, [], [MISSED, { kind: "unfinished", text: "" }])],
    ["its point is one that must come", { actions }, missing(3)],
  ])("counts when %s", (_, testCase, run) => {
    expect(whyUnfit(testCase, run)).toBeUndefined();
  });
});
