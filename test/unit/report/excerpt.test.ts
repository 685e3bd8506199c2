import { expect, test } from "vitest";
import { excerptOf } from "../../../harness/report/excerpt.js";
import { packHistories } from "../../../harness/report/histories.js";
import { plotsOf } from "../../../harness/report/plots.js";
import { pictureOf } from "../../../harness/report/sends.js";
import { failedRun, finding, lossAfter, recorder, results, run } from "./samples.js";

test("a huge history is cut to the steps round its evidence, and the indexes still fit", () => {
  const loss = lossAfter(50_000, 50_000);
  const { history, violations } = excerptOf(failedRun("big", {}, loss), loss.history);
  const guilty = history.steps[violations[0].steps[0]];
  const lost = violations[0].events[0];
  expect(guilty.index).toBe(loss.violation.steps[0]);
  expect(history.steps[history.faults[0].step]).toBe(guilty);
  expect(history.events[lost].label).toBe("agg-1 v1");
  expect(guilty.events).toEqual([lost]);
  expect(history.transactions[history.events[lost].transaction].events).toEqual([lost]);
  for (const step of history.steps) {
    const ids = (of, refs) => refs.map((ref) => of.events[ref].id);
    expect(ids(history, step.events)).toEqual(ids(loss.history, loss.history.steps[step.index].events));
  }
  expect(history.steps.some((step) => step.index === guilty.index + 100)).toBe(true);
  expect(history.whole.pictures[0].totals).toEqual({ first: 100_000, missing: 1 });
  expect(JSON.stringify(history).length).toBeLessThan(2_000_000);
});

test("an accused event stays in a huge batch, whose size is still known", () => {
  const record = recorder();
  const events = Array.from({ length: 10_000 }, () => record.stage(1));
  const violation = { ...lossAfter(0).violation, events: [9000], steps: [record.poll(events)] };
  const { history, violations } = excerptOf(run("batch", { violations: [violation] }), record.history);
  expect(history.events[violations[0].events[0]].label).toBe("agg-1 v9001");
  expect(history.steps[0].claimed).toContain(violations[0].events[0]);
  expect(history.steps[0].counts).toEqual([0, 10_000]);
});

test("a COMMIT that was never sent is no idle poll", () => {
  const record = recorder();
  const unsent = { sent: undefined, transaction: undefined };
  record.step({ statement: "INSERT", wrote: true });
  record.step({ statement: "COMMIT", ...unsent });
  record.step({ statement: "INSERT", wrote: true, ends: "commit", connection: 2 });
  record.step({ statement: "BEGIN", opens: true, ...unsent, connection: 2 });
  const { history } = excerptOf(run("cut"), record.history);
  expect(history.steps.map((step) => step.idle)).toEqual([false, false, false, true]);
});

test("a flood of idle polls does not push out the work", () => {
  const record = recorder();
  const idle = () => Array.from({ length: 5000 }, () => record.poll());
  idle();
  record.publish(record.stage(1));
  idle();
  const { history } = excerptOf(run("idle"), record.history);
  expect(history.steps.map((step) => step.index)).toEqual([5000]);
});

test("the picture tells first sends from repeats, late sends, phantoms and losses", () => {
  const record = recorder();
  const [one, two, three] = [1, 1, 1, 1].map((aggregate) => record.stage(aggregate));
  for (const event of [one, three, two, one, record.stage(2, "rolled-back")]) record.publish(event);
  const { rows } = pictureOf(record.history, record.history.sinks[0], true);
  expect(rows.map((row) => row.cells.map((cell) => cell.mark))).toEqual([
    ["first", "first", "late", "repeat", "missing"],
    ["phantom"],
  ]);
});

test("a lost event stays in the backlog, and latency runs from commit to the first ack", () => {
  const [backlog, latency] = plotsOf(lossAfter(1).history);
  expect(backlog.points.map(([, value]) => value)).toEqual([0, 1, 0, 1]);
  expect(latency.points).toEqual([[2250, 1.75]]);
});

test("thinning a series keeps its spike", () => {
  const { history } = recorder();
  const points = Array.from({ length: 100_000 }, (_, at) => [at, at === 54_321 ? 99 : at % 7]);
  const [plot] = plotsOf({ ...history, series: [{ name: "lag", unit: "bytes", points }] });
  expect(plot.points).toContainEqual([54_321, 99]);
  expect(plot.points.length).toBeLessThan(700);
});

test("when room is short, a finding's run keeps its history first, then other failures", () => {
  const runs = [run("pass", { history: lossAfter(0).history }), failedRun("other"), failedRun("smallest")];
  const all = results(runs, { findings: [finding(runs[2])] });
  expect([
    ...packHistories(
      all,
      () => true,
      25,
      () => "ten chars.",
    ).keys(),
  ]).toEqual([2, 1]);
});
