// What a run sees beyond the sinks: the canary, the rows, an application's real commits, and the consumers.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { CheckLog } from "../../harness/campaign/check-log.js";
import { confirmed } from "../../harness/campaign/confirm.js";
import { Executor } from "../../harness/campaign/executor.js";
import { Investigator } from "../../harness/campaign/investigate.js";
import { consumerProbes } from "../../harness/campaign/probes/consumers.js";
import { baseline } from "../../harness/campaign/profile.js";
import { sweep } from "../../harness/campaign/sweep.js";
import { specFor } from "../../harness/campaign/test-case.js";
import { subjectOf } from "../../harness/config/file.js";
import { makeRun } from "../../harness/engine/run.js";
import { ResultStore } from "../../harness/explore/result-store.js";
import * as act from "../../harness/index.js";
import { packagePath } from "../../harness/system/package.js";
import { fixture, sharedStack, silent } from "./runner.js";

const { applied, crash, heal, kill, refuse, runUntil, settle, silence, sql, stage } = act;
const { stack, run } = sharedStack(4);
const confirm = (first) => confirmed((spec) => makeRun(stack(), spec), first);
const contextOf = async (subject) => ({ subject, seed: 1, profile: (await baseline(stack(), subject, 1)).profile });
const CLEAN = { violations: [], doubts: [] };

/** The events whose rows were seen to get a `published_at`, once for each time. */
const marked = ({ history }) =>
  history.changes
    .filter(({ columns }) => columns.some(({ name, to }) => name === "published_at" && to !== null))
    .flatMap(({ events }) => events);

describe.concurrent("the end of a run", () => {
  test("waits for a transaction that takes longer than the deadline, as long as it keeps writing", async () => {
    const subject = await fixture("relays/polling/rabbitmq.yaml", (config) => {
      config.stage.sql += "; SELECT pg_sleep(1)";
    });
    const script = { actions: [stage({ events: 12, perTransaction: 12 })], timing: { recoveryMs: 10_000 } };
    expect(await run(subject, script)).toMatchObject({ ...CLEAN, sinks: { rabbitmq: { distinct: 12 } } });
  });

  test("only the canary shows a relay that hangs once everything is delivered", async () => {
    const script = {
      actions: [stage({ events: 1 }), runUntil("a", act.before({ query: "UPDATE" })), silence("a")],
      timing: { recoveryMs: 1000, silenceMs: 1500 },
    };
    const { violations, history, sinks } = await run(
      await fixture("broken/28-hangs-after-delivery/crashtest.yaml"),
      script,
    );
    expect(sinks.rabbitmq.distinct).toBe(1);
    expect(violations).toMatchObject([
      { guarantee: "progress", kind: "no-deadline", events: history.drain.canary.events },
    ]);
  });

  test("a slow recovery is a violation only where the config promises a time", async () => {
    const script = {
      actions: [stage({ events: 1 }), runUntil("a", act.before({ publish: 1 })), refuse("a")],
      timing: { recoveryMs: 2000, perEventMs: 0 },
    };
    const [promised, unpromised] = await Promise.all(
      [2000, undefined].map(async (recoveryMs) => {
        const subject = await fixture("broken/29-slower-than-promised/crashtest.yaml", ({ promises, relay }) => {
          promises.recoveryMs = recoveryMs;
          relay.env.REST_MS = "3200";
        });
        return confirm(await run(subject, script));
      }),
    );
    expect(promised.violations).toMatchObject([{ guarantee: "progress", cause: "slower-than-promised" }]);
    expect(unpromised).toMatchObject(CLEAN);
  });

  test("an hour's lease that the config does not mention is aged, and is no loss", async () => {
    const subject = await fixture("relays/leasing/crashtest.yaml", (config) => {
      config.relay.env.LEASE_MS = "3600000";
      config.timers = {};
    });
    const done = await run(subject, {
      actions: [stage({ events: 1 }), runUntil("a", act.before({ publish: 1 })), kill("a")],
    });
    expect(done).toMatchObject({ ...CLEAN, sinks: { rabbitmq: { distinct: 1 } } });
    expect(done.history.agedColumns).toEqual([expect.stringContaining("available_at")]);
  });
});

test("a violation that only a chain shows is a finding, and is shrunk", async ({ onTestFinished }) => {
  const folder = mkdtempSync(join(tmpdir(), "chain-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  // It has slots for its first two connections and for one more, so the second cut is one too many.
  const subject = await fixture("broken/31-wears-out/crashtest.yaml", ({ relay, promises }) => {
    relay.env.MAX_CONNECTIONS = "3";
    promises.recoveryMs = 1000;
  });
  const context = await contextOf(subject);
  const atPublish = (fault) => sweep(context).filter(({ cell }) => cell.fault === fault && /publish/.test(cell.point));
  const store = new ResultStore("check", 1, folder);
  const log = new CheckLog(store, { scenario: "test" }, silent);
  const executor = new Executor(stack(), context, log, false);
  await executor.runChain([atPublish("kill")[0], ...atPublish("cut").slice(0, 2)], () => 3);
  const verdictsOf = (wanted) => store.runs.filter(({ part }) => part === wanted).map(({ verdict }) => verdict);
  expect([verdictsOf("chain"), verdictsOf("sweep")]).toEqual([["fail"], ["pass", "pass", "pass"]]);

  const investigator = new Investigator(context, executor.make, log, () => false);
  await investigator.investigate();
  const findings = [...investigator.findings.values()];
  expect(findings).toMatchObject([{ guarantee: "progress", status: "new" }]);
  const faultsOf = ({ replay }) =>
    JSON.parse(store.replays.get(replay))
      .plan.actions.map((action) => action.do)
      .filter((name) => name === "kill" || name === "cut");
  expect(faultsOf(store.runs.find(({ part }) => part === "chain"))).toEqual(["kill", "cut", "cut"]);
  expect(faultsOf(findings[0])).toEqual(["cut", "cut"]);
});

describe("the rows", () => {
  test("show a mark that a SQL function made", async () => {
    const { profile, runs } = await baseline(stack(), await fixture("relays/stored-function/crashtest.yaml"), 1);
    expect(marked(runs[0]).toSorted()).toEqual([0, 1, 2]);
    expect(profile.delivered).toMatchObject([{ kind: "update", column: "published_at" }]);
  });

  test("are read on both sides of a crash of Postgres, each change once", async () => {
    const caughtUp = settle({ marked: true });
    const done = await run(await fixture("relays/polling/rabbitmq.yaml"), {
      mode: "free",
      actions: [stage({ events: 2 }), caughtUp, crash("postgres"), heal(), stage({ events: 2 }), caughtUp],
    });
    expect(done).toMatchObject(CLEAN);
    expect(done.history.changesUnread).toBeUndefined();
    expect(
      marked(done)
        .filter((event) => event < 4)
        .toSorted(),
    ).toEqual([0, 1, 2, 3]);
  });

  test("are read through a slot that no query lists, with no publication or replica identity", async () => {
    const catalogue = `SELECT
      (SELECT count(*)::int FROM pg_get_replication_slots() JOIN pg_database d ON d.oid = datoid
        WHERE datname = current_database()) AS slots,
      (SELECT count(*)::int FROM pg_replication_slots) AS listed,
      (SELECT count(*)::int FROM pg_publication) AS publications,
      (SELECT relreplident FROM pg_class WHERE oid = 'outbox'::regclass) AS identity`;
    const own = "SELECT pg_create_logical_replication_slot('own', 'pgoutput')";
    const done = await run(await fixture("relays/polling/rabbitmq.yaml"), {
      actions: [
        stage({ events: 1 }),
        settle({ marked: true }),
        sql(catalogue, "without"),
        sql(own),
        sql(catalogue, "with"),
      ],
    });
    expect(marked(done)).toContain(0);
    expect(done.history.observations.map(({ rows }) => rows)).toEqual([
      [{ slots: 1, listed: 0, publications: 0, identity: "d" }],
      [{ slots: 2, listed: 1, publications: 0, identity: "d" }],
    ]);
  });
});

describe.concurrent("an application that answers success", () => {
  async function hasty(env) {
    const { config, folder } = await fixture("relays/polling/rabbitmq.yaml");
    const command = ["node", packagePath("test/data/applications/hasty.mjs")];
    return subjectOf({ ...config, stage: { command, env: { DATABASE_URL: "${postgres.url}", ...env } } }, folder);
  }
  const script = { mode: "free", actions: [stage({ events: [1, 2] })], timing: { recoveryMs: 2000 } };
  const outcomes = ({ history }) => history.transactions.slice(0, 2).map(({ outcome }) => outcome);

  test("before it commits is waited for", async () => {
    const done = await run(await hasty(), script);
    expect(done).toMatchObject({ ...CLEAN, sinks: { rabbitmq: { distinct: 2 } } });
    expect(outcomes(done)).toEqual(["committed", "committed"]);
  });

  test("and commits nothing is named, though the relay commits a mark meanwhile", async () => {
    const done = await run(await hasty({ FORGETS: "2" }), script);
    expect(outcomes(done)).toEqual(["committed", "rolled-back"]);
    expect(done).toMatchObject({
      violations: [],
      doubts: [{ kind: "unfinished", text: expect.stringMatching(/staged agg-2 v1, but it committed nothing/) }],
    });
  });
});

describe.concurrent("a consumer", () => {
  test.for([
    ["before", act.before],
    ["applied", applied],
  ])("can be killed at %s COMMIT", async ([phase, point]) => {
    const done = await run(await fixture("relays/consuming/crashtest.yaml"), {
      actions: [stage({ events: 1 }), runUntil("billing", point({ query: "COMMIT" })), kill("billing")],
    });
    const { faults, steps, effects } = done.history;
    expect(done).toMatchObject(CLEAN);
    expect([faults[0].phase, steps[faults[0].step]]).toMatchObject([phase, { actor: "billing", boundary: "commit" }]);
    expect(effects[0].counts[0]).toBe(1);
  });

  test.for([
    ["broken/39-inbox-race", ["effects-once"]],
    ["relays/consuming", []],
  ])("of %s races its other instance", async ([name, violated]) => {
    // With one message in hand at a time, an instance cannot race itself.
    const subject = await fixture(`${name}/crashtest.yaml`, ({ consumers: [billing] }) => {
      billing.instances = 2;
      billing.env.PREFETCH = "1";
    });
    const context = await contextOf(subject);
    const race = consumerProbes(context).find(({ name }) => name.includes("two copies"));
    const { violations, doubts, history } = await makeRun(stack(), specFor(context, race));
    const takers = history.receipts.filter(({ events }) => events.includes(0)).map(({ actor }) => actor);
    expect(new Set(takers)).toEqual(new Set(["billing", "billing-2"]));
    expect([violations.map(({ guarantee }) => guarantee), doubts]).toEqual([violated, []]);
  });
});
