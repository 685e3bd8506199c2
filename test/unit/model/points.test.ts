import { expect, test } from "vitest";
import { namedSteps } from "../../../harness/campaign/points.js";
import { withoutStartUp } from "../../../harness/campaign/start-up.js";
import { matches, Progress } from "../../../harness/model/points.js";
import { MARK, Story } from "../checkers/story.js";

const poll = (story: Story) => story.query("BEGIN").claim([]).query("COMMIT", { ends: "commit" });
const names = ({ history }: Story, since = 0) =>
  namedSteps(history, "a", since).named.map(({ name }) => JSON.parse(JSON.stringify(name)));

test("a place moves with first claims and first publishes alone", () => {
  const { steps } = new Story("kafka", "rabbitmq")
    .stage(1)
    .publish([0, 0])
    .query(MARK, { events: [1] }).history;
  const place = new Progress();
  for (const claimed of [[], [0], [0]]) place.claimed(claimed);
  for (const step of steps) place.sent(step);
  expect(place.at(steps[0]).place).toBe(3);
});

test.each([
  [{}, true],
  [{ service: "postgres", operation: "query", statement: "update OUTBOX", event: "agg-1 v1", place: 2 }, true],
  [{ service: "kafka" }, false],
  [{ operation: "publish" }, false],
  [{ statement: "outbox" }, false],
  [{ event: "agg-1 v2" }, false],
  [{ place: 3 }, false],
  [{ follows: "select" }, true],
  [{ follows: MARK }, false],
] as const)("the point %j matches a mark at place 2: %s", (point, expected) => {
  const { history } = new Story().stage(1, 1).query("UPDATE outbox SET", { events: [0] });
  expect(matches({ phase: "before", ...point }, history.steps[0], { place: 2, follows: "SELECT ?" }, history)).toBe(
    expected,
  );
});

test("a step's name does not shift with idle polls", () => {
  const told = (polls: number) => {
    const story = new Story();
    for (let count = 0; count < polls; count++) poll(story);
    return names(poll(story.stage(1, 1).relay([0, 1])).relay([], "b"));
  };
  const query = { service: "postgres", operation: "query" };
  const publish = { service: "rabbitmq", operation: "publish" };
  expect(told(0)).toEqual([
    { ...query, statement: "SELECT" },
    { ...publish, event: "agg-1 v1" },
    { ...publish, event: "agg-1 v2" },
    { ...query, statement: MARK },
    { ...query, statement: "COMMIT", place: 4 },
  ]);
  // The claim is the first poll once events are staged, which is when a sweep starts to count.
  expect(told(5).slice(1)).toEqual(told(0).slice(1));
});

test("names count from `since`, and end where a publish is repeated", () => {
  const story = new Story().stage(1).relay([0]).stage(2, 3);
  const since = story.tick();
  expect(names(story.relay([1]).relay([2]).relay([1]), since).map(({ nth = 1 }) => nth)).toEqual([
    1, 1, 1, 1, 2, 1, 2, 2, 3,
  ]);
});

test("a publish of the same event to another sink is no repeat", () => {
  const story = new Story().stage(1).claim([0]).publish([0]).publish([0], { statement: "audit" }).mark();
  expect(names(story).map(({ operation, statement = operation }) => statement)).toEqual([
    "SELECT",
    "publish",
    "publish",
    MARK,
    "COMMIT",
  ]);
});

test("a COMMIT among another thread's polls is named by the statement before it", () => {
  const told = (polls: number) => {
    const story = new Story().stage(1);
    for (let count = 0; count < polls; count++) poll(story);
    return names(story.query("INSERT", { events: [0] }).query("COMMIT", { ends: "commit" })).at(-1);
  };
  expect(told(1)).toEqual({ service: "postgres", operation: "query", statement: "COMMIT", follows: "INSERT" });
  expect(told(5)).toEqual(told(1));
});

test("of too many steps, the publishes and marks are kept however late they come", () => {
  const story = new Story().stage(1, 2);
  for (let count = 0; count < 50; count++) story.query("WATCH", { claimed: [0, 1], ends: "commit" });
  const kept = names(story.relay([0, 1])).map(({ event, statement = event }) => statement);
  expect(kept).toEqual(["WATCH", "WATCH", "SELECT", "agg-1 v1", "agg-2 v1", MARK, "COMMIT"]);
  expect(namedSteps(story.history, "a", 0).unnamed).toBe(48);
});

test("what a relay does once as it starts is no part of its work, even when it comes late", () => {
  const elect = (story: Story) =>
    story.query("BEGIN").query("ELECT", { wrote: true }).query("COMMIT", { ends: "commit" });
  const alone = (story: Story, statement: string) => story.query(statement, { wrote: true, ends: "commit" });
  const round = (story: Story, event: number) => alone(story, "MARK EARLY").publish([event]);
  const small = alone(elect(round(new Story().stage(1), 0)), "MARK ON A TIMER");
  const twoRounds = round(round(elect(new Story().stage(1, 2)), 0), 1);
  const history = withoutStartUp(small.history, twoRounds.history);
  expect(names({ history }).map(({ event, statement = event }) => statement)).toEqual([
    "MARK EARLY",
    "agg-1 v1",
    "MARK ON A TIMER",
  ]);
});
