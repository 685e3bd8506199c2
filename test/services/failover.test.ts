// A standby and a pooler. The scenarios with the tag `failover` test the brokers' clusters.
import { describe, expect, test } from "vitest";
import * as act from "../../harness/model/builders.js";
import { fixture, sharedStack } from "./runner.js";

const { run } = sharedStack(2);

const passed = { violations: [], doubts: [] };
const on = (postgres, path = "relays/locking/pooler.yaml", edit = () => {}) =>
  fixture(path, (config) => {
    config.services.postgres = postgres;
    edit(config);
  });
const atAnAck = [act.stage({ events: [1, 2, 1] }), act.runUntil("a", act.applied({ publish: 1 }))];
const outcomes = ({ history }) => history.transactions.filter(({ closing }) => !closing).map(({ outcome }) => outcome);

test("a fault whose set-up is off names the key", async () => {
  const actions = [act.failover("postgres", "promote")];
  await expect(run(await on({}), { actions })).rejects.toThrow("needs `services.postgres.standby: true`");
});

describe.each(["promote", "switch-over"])("%s", (how) => {
  test("ends a transaction that was open, and the rows are read on at the new primary", async () => {
    const actions = [
      ...atAnAck,
      act.stage({ events: [3], end: "open" }),
      act.failover("postgres", how),
      act.commit(),
      act.heal(),
      act.stage({ events: [4] }),
    ];
    const done = await run(await on({ standby: true, pooler: "transaction" }), { mode: "free", actions });
    expect(done).toMatchObject({ ...passed, sinks: { rabbitmq: { distinct: 4 } } });
    expect(outcomes(done)).toEqual(["committed", "committed", "committed", "rolled-back", "committed"]);
    expect(done.history.changes.flatMap(({ events }) => events)).toEqual(expect.arrayContaining([0, 1, 2, 4]));
    expect(done.history.steps.at(-1)).toMatchObject({ node: expect.any(Number), pooled: true });
    expect(done.history.nodes.findLast(({ state }) => state === "leads").node).toBe(2);
  });
});

test.each([
  ["applied", "committed", ["no-loss"]],
  ["before", "rolled-back", []],
])("an application's COMMIT that a promotion meets %s counts as %s", async (phase, outcome, violated) => {
  const subject = await on({ standby: true }, "dual-write/crashtest.yaml");
  const actions = [
    act.stage({ events: 1, background: true }),
    act.runUntil("app", { phase, service: "postgres", statement: "COMMIT" }),
    act.cut("app"),
    act.failover("postgres", "promote"),
    act.sql("SELECT count(*)::int AS saved FROM orders", "orders"),
  ];
  const env = { STRATEGY: "save-then-publish" };
  const { history, violations, doubts } = await run(subject, {
    mode: "free",
    env,
    timing: { recoveryMs: 1000 },
    actions,
  });
  expect(doubts).toEqual([]);
  expect(history.transactions[0].outcome).toBe(outcome);
  expect(history.observations[0].rows).toEqual([{ saved: Number(outcome === "committed") }]);
  expect(violations.map(({ guarantee }) => guarantee)).toEqual(violated);
});

describe.each(["transaction", "session"])("behind a pooler in %s mode", (pooler) => {
  const lockHolders = act.sql("SELECT count(*)::int AS n FROM pg_locks WHERE locktype = 'advisory'", "locks");

  test.each([
    ["terminating the relay's session", act.terminateBackend("a")],
    ["killing the relay", act.kill("a")],
  ])("%s frees its real backend's lock before the run goes on", async (_, fault) => {
    const done = await run(await on({ pooler }), { actions: [...atAnAck, lockHolders, fault, lockHolders] });
    expect(done).toMatchObject(passed);
    expect(done.history.observations.map(({ rows }) => rows[0].n)).toEqual([1, 0]);
  });

  test("a fault with no server connection to strike is not counted", async () => {
    const replace = act.failover("postgres", "replace-server-connections");
    const { history, doubts } = await run(await on({ pooler }), {
      relays: 0,
      actions: [replace, act.start("a"), act.stage({ events: 1 })],
    });
    expect(history.faults).toEqual([]);
    expect(doubts).toMatchObject([{ kind: "not-reached" }]);
  });
});

test.each([
  ["session", "${postgres.url}"],
  ["transaction", "${postgres.directUrl}"],
])("notifications arrive in %s mode by %s", async (pooler, url) => {
  const subject = await on({ pooler }, "broken/49-listen-behind-pooler/crashtest.yaml", ({ relay }) => {
    relay.env.DATABASE_URL = url;
  });
  const done = await run(subject, { actions: [act.stage({ events: 1 }), act.settle(), act.stage({ events: 1 })] });
  // The relay polls only once a minute.
  expect(done).toMatchObject({ ...passed, sinks: { rabbitmq: { distinct: 2 } } });
});
