import { expect, test } from "vitest";
import { Activity } from "../../harness/engine/activity.js";
import { Marks } from "../../harness/engine/marks.js";
import { RowStates } from "../../harness/model/row-states.js";
import { Story } from "./checkers/story.js";

test("a write after the last ack is a mark only of the events whose rows it changed", () => {
  const story = new Story().stage(1, 2).publish([0, 1]);
  const activity = new Activity(story.history, () => 0);
  for (const step of story.history.steps) activity.moved(step, "done");
  const states = new RowStates([{ table: "outbox", kind: "update", column: "sent_at" }]);
  const rows = { states, looksDelivered: (event) => states.markOf(event) !== undefined };
  const marks = new Marks({ rows, traffic: { activity } }, { owed: [0, 1] });
  const after = ({ history }: Story) => {
    states.apply(history.changes.at(-1));
    return [marks.state(), marks.allSeen()];
  };
  expect(after(story.write("UPDATE position", [], { beat: "1" }))).toEqual(["pending", false]);
  expect(after(story.mark("a", [0]))).toEqual(["pending", false]);
  expect(after(story.mark("a", [1]))).toEqual(["all", true]);
});
