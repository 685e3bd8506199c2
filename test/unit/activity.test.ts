import { expect, test } from "vitest";
import { Activity } from "../../harness/run/activity.js";
import { Story } from "./checkers/story.js";

function partlyMarked(...marks: number[][]): boolean {
  const story = new Story().stage(1, 2).publish([0, 1]);
  for (const claimed of marks) story.query("UPDATE", { wrote: true, claimed });
  const activity = new Activity(story.history);
  for (const step of story.history.steps) activity.moved(step, "done");
  return activity.partlyMarked;
}

test("a mark that names some of the acked events is not taken for a mark of them all", () => {
  expect(partlyMarked([0])).toBe(true);
  expect(partlyMarked([0], [1])).toBe(false);
  expect(partlyMarked([])).toBe(false);
});
