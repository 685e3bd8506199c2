import { expect, test } from "vitest";
import { Journal } from "../../../harness/engine/journal.js";
import { Workload } from "../../../harness/engine/workload.js";
import { parseJson, payloadOf } from "../../../harness/model/payload.js";
import { describeAction } from "../../../harness/model/wording.js";

test("a malformed payload has the event's id, and is not JSON", () => {
  const payload = payloadOf("the-id", "agg-1 v1", "malformed");
  expect(payload).toContain("the-id");
  expect(parseJson(payload)).toBeUndefined();
});

test("an event takes the version that its rolled-back try left unused", () => {
  const history = { events: [], transactions: [] };
  const context = {
    subject: { config: { stage: { sql: "" }, sinks: [] } },
    plan: { seed: 1 },
    journal: new Journal(history, () => 0),
    sinks: { finder: new Set() },
  };
  new Workload(context, 0).begin("writer", [1, 1], { savepoints: "retried" });
  expect(history.events.map(({ label, transaction }) => [label, transaction])).toEqual([
    ["agg-1 v1", 0],
    ["agg-1 v2", 0],
    ["agg-1 v1 (try 2)", 1],
    ["agg-1 v2 (try 2)", 1],
  ]);
});

test("the shape of a transaction is put into words", () => {
  expect(describeAction({ do: "stage", events: 2, savepoints: "released", end: "open" })).toBe(
    "stage 2 events on 1 aggregate, each in a savepoint, and leave the transaction open",
  );
});
