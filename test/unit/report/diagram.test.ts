import { expect, test } from "vitest";
import { excerptOf } from "../../../harness/report/excerpt.js";
import { fold } from "../../../harness/report/page/folds.js";
import { laneStates, lanesOf } from "../../../harness/report/page/lanes.js";
import { rowsOf } from "../../../harness/report/page/rows.js";
import { failedRun, lossAfter, recorder, run } from "./samples.js";

const excerpt = (history) => excerptOf(run("x"), history).history;

test("a reply gets a row of its own only when something came between it and its request", () => {
  const record = recorder();
  const [first] = [1, 2, 3].map((aggregate) => record.stage(aggregate)).map(record.publish);
  record.history.steps[first].delivered = record.history.steps[first + 1].delivered + 1;
  const rows = rowsOf(excerpt(record.history)).filter((row) => row.step !== undefined);
  expect(rows.map(({ id, request, reply }) => [id, Boolean(request), Boolean(reply)])).toEqual([
    ["step-1", true, false],
    ["step-2", true, true],
    ["step-1", false, true],
    ["step-3", true, true],
  ]);
});

test("a request that was never sent and a reply that was withheld both stop short", () => {
  const record = recorder();
  record.step({ wrote: true, sent: undefined, answered: undefined, delivered: undefined });
  record.step({ wrote: true, delivered: undefined });
  const [unsent, withheld] = rowsOf(excerpt(record.history));
  expect([unsent.request.stopped, unsent.reply]).toEqual([true, undefined]);
  expect([withheld.request.stopped, withheld.reply.stopped]).toEqual([false, true]);
});

test("a request that reached the gate just after the kill is drawn before it", () => {
  const record = recorder();
  record.kill(record.publish(record.stage(1)), "after");
  const offered = record.history.faults[0].at + 1;
  record.step({ wrote: true, offered, sent: undefined, answered: undefined, delivered: undefined });
  expect(
    rowsOf(excerpt(record.history))
      .slice(1, 4)
      .map(({ id }) => id),
  ).toEqual(["step-1", "step-2", "fault-1"]);
});

test("a lane shows a transaction until the relay is killed, and the relay as down until it starts again", () => {
  const record = recorder();
  const begin = record.step({ statement: "BEGIN", transaction: 1 });
  record.kill(begin, "after");
  const { at } = record.history.faults[0];
  record.history.incidents.unshift({ at: at + 1, actor: "a", what: "disconnected", service: "postgres" });
  const history = excerpt(record.history);
  const states = laneStates(history, lanesOf(history), [0, at - 1, at, record.tick()]);
  expect(states.map(([, relay]) => relay)).toEqual(["idle", "transaction", "down", "idle"]);
});

test("every step of a long run is drawn or counted in a gap, and folds hide no fault", () => {
  const loss = lossAfter(2000, 2000);
  const { history } = excerptOf(failedRun("long", {}, loss), loss.history);
  const rows = rowsOf(history);
  const leftOut = rows.filter(({ kind }) => kind === "gap").map(({ text }) => Number(text.replace(/\D/g, "")));
  expect(leftOut.reduce((sum, count) => sum + count, history.steps.length)).toBe(loss.history.steps.length);
  const stretches = fold(
    rows,
    ({ kind }) => kind === "fault",
    () => false,
  );
  expect(stretches.reduce((sum, { from, to }) => sum + to - from, 0)).toBe(rows.length);
  expect(stretches.length).toBeLessThan(40);
  expect(stretches.filter(({ from, label }) => !label && rows[from].kind === "fault")).toHaveLength(1);
});

test("each node of a cluster has a lane, which shows when it led, and a row goes to the node that served it", () => {
  const record = recorder();
  const { history } = record;
  const node = (number, state, at) => ({ service: "postgres", node: number, state, at });
  record.stage(1);
  const promoted = history.steps[record.step({ wrote: true, node: 1 })].delivered + 0.1;
  record.stage(2);
  record.step({ wrote: true, node: 2 });
  history.nodes = [node(1, "leads", 0), node(2, "follows", 0), node(1, "down", promoted), node(2, "leads", promoted)];
  const cut = excerpt(history);
  const lanes = lanesOf(cut).filter(({ title }) => title.startsWith("Postgres"));
  expect(lanes.map(({ title }) => title)).toEqual(["Postgres 1", "Postgres 2"]);
  expect(laneStates(cut, lanes, [promoted - 1, promoted])).toEqual([
    ["leads", "idle"],
    ["down", "leads"],
  ]);
  const targets = rowsOf(cut).flatMap(({ to }) => lanes.find(({ id }) => id === to)?.title ?? []);
  expect(targets).toEqual(["Postgres 1", "Postgres 1", "Postgres 2", "Postgres 2"]);
});
