import { expect, test } from "vitest";
import { resultOf } from "../../../harness/engine/result.js";
import { ResultStore } from "../../../harness/explore/result-store.js";
import { runWith } from "../campaign/runs.js";
import { Story } from "../checkers/story.js";

test("an interrupted check calls a guarantee held only once a run could have broken it", () => {
  const store = new ResultStore("check", 1, "out");
  const noLossAfter = (name, run) => {
    store.add(store.size, resultOf(name, run), run, { scenario: "any" });
    return store.results(undefined, "interrupted by SIGINT").guarantees["no-loss"];
  };
  expect(noLossAfter("baseline", runWith([], { story: new Story().stage(1).relay([0]) })).state).toBe("not-tested");
  expect(noLossAfter("kill", runWith())).toEqual({ state: "held", under: ["kill"] });
});
