import { expect, test } from "vitest";
import { Activity } from "../../harness/engine/activity.js";
import { Story } from "./checkers/story.js";

test("a write just after the last ack is not yet taken for a mark of every event", () => {
  const story = new Story().stage(1, 2).publish([0, 1]);
  const activity = new Activity(story.history);
  for (const step of story.history.steps) activity.moved(step, "done");
  const acked = activity.lastPublishMs;
  expect(activity.hasMarkedAll(acked + 5000)).toBe(false);

  story.query("UPDATE", { wrote: true, ends: "commit" });
  activity.moved(story.history.steps.at(-1), "answered", { working: true, wrote: true });
  expect(activity.hasMarkedAll(acked + 300)).toBe(false);
  expect(activity.hasMarkedAll(acked + 5000)).toBe(true);
});
