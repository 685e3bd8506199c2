import { describe, expect, test } from "vitest";
import { Chain } from "../../../harness/campaign/chain.js";
import { namedSteps } from "../../../harness/campaign/points.js";
import { probes } from "../../../harness/campaign/probes/all.js";
import { ShardAssigner } from "../../../harness/campaign/shard-assigner.js";
import { bySize, shrink } from "../../../harness/campaign/shrink.js";
import { recoveries, secondFaults } from "../../../harness/campaign/sweep.js";
import { WORKLOAD } from "../../../harness/campaign/test-case.js";
import { configSchema } from "../../../harness/model/config.js";
import { aggregatesOf, type Plan, planSchema } from "../../../harness/model/plan.js";
import { Story } from "../checkers/story.js";

const timing = { recoveryMs: 1, perEventMs: 1, silenceMs: 1, quietMs: 1, idleMs: 1 };
const kill = { do: "kill", actor: "a" } as const;
const until = (event: string) => ({ do: "run-until", actor: "a", point: { phase: "after", event } }) as const;

describe("shrinking", () => {
  const actions: Plan["actions"] = [
    { do: "stage", events: 40, aggregates: 4 },
    until("agg-1 v1"),
    kill,
    { do: "stage", events: 9 },
    until("agg-2 v1"),
    { do: "cut", actor: "b" },
  ];
  const large: Plan = { mode: "free", seed: 1, relays: 3, actions, timing };
  /** It takes a kill at a point, and two events of aggregate 1 before it. */
  const shows = ({ actions: [first, ...rest] }: Plan) =>
    first.do === "stage" &&
    aggregatesOf(first).filter((aggregate) => aggregate === 1).length > 1 &&
    rest.some((action, index) => action.do === "kill" && rest[index - 1]?.do === "run-until");

  test("ends at the smallest plan, by valid and ever smaller ones, asking about none twice", async () => {
    const asked: Plan[] = [];
    const smallest = await shrink(large, async (plan) => shows(asked[asked.push(planSchema.parse(plan)) - 1]), 500);
    const needed = [{ do: "stage", events: [1, 1] }, until("agg-1 v1"), kill];
    expect(smallest).toEqual({ ...large, mode: "lock-step", relays: 1, actions: needed });
    expect(new Set(asked.map((plan) => JSON.stringify(plan))).size).toBe(asked.length);
    const kept = [large, ...asked.filter(shows)];
    for (const [index, plan] of kept.slice(1).entries()) expect(bySize(plan, kept[index])).toBeLessThan(0);
  });

  test.each([
    [{}, () => true],
    [{ databaseZone: "Asia/Kolkata" }, ({ world }: Plan) => world.databaseZone !== undefined],
  ])("leaves of the world only %j", async (needed, still) => {
    const world = { firstId: "2147483646", databaseZone: "Asia/Kolkata", processZone: "Pacific/Honolulu" };
    expect((await shrink({ ...large, world }, async (plan) => shows(plan) && still(plan), 500)).world).toEqual(needed);
  });

  test.each([0, 3])("keeps to a budget of %i, and returns no plan that failed to show it", async (budget) => {
    let asked = 0;
    expect(await shrink(large, async () => ++asked < 0, budget)).toBe(large);
    expect(asked).toBe(budget);
  });
});

describe("a chain", () => {
  const width = Math.max(...WORKLOAD);
  const link = (name: string) => ({
    name,
    exposes: [],
    actions: [{ do: "stage", events: [1] }, until("agg-1 v1"), kill],
  });
  const chain = new Chain(
    { subject: { config: { waive: {} } }, seed: 1, profile: { timing, marks: true } },
    ["x", "y", "z"].map(link),
  );
  const attempt = (fields) => ({
    spec: { plan: {} },
    history: {},
    missed: [],
    doubts: [],
    violations: [],
    moments: [],
    ...fields,
  });

  test("gives each link aggregates of its own, and has the relay catch up after it", () => {
    expect(chain.test.actions.slice(4, 8)).toEqual([
      { do: "stage", events: [1 + width] },
      until(`agg-${1 + width} v1`),
      kill,
      { do: "catch-up", marked: true },
    ]);
  });

  test.each([
    ["all of a clean run", {}, 3, undefined],
    ["those before a missed point", { missed: [5], doubts: ["missed"] }, 1, 1],
    ["none with another doubt", { missed: [5], doubts: ["missed", "other"] }, 0, 1],
    ["none with a violation", { violations: [{}] }, 0, undefined],
    ["none of a run that was given up", { doubts: [{ kind: "unjudged", text: "stuck" }] }, 0, undefined],
  ])("clears %s", (_, fields, cleared, culprit) => {
    expect(chain.outcome(attempt(fields))).toEqual({ cleared, culprit });
  });

  test("that stopped is replayed as far as it got, with the full deadline for each catch-up", () => {
    const hurried = new Chain({ profile: { marks: true } }, ["x", "y", "z"].map(link), 500);
    const schedule = [[1], [5], [7], [9]];
    const stopped = { spec: { plan: { actions: hurried.test.actions } }, schedule, violations: [{}] };
    const run = hurried.asFar(attempt({ ...stopped, missed: [7], doubts: ["missed"] }));
    expect(hurried.test.actions[3].withinMs).toBe(500);
    expect(run.spec.plan.actions).toEqual(chain.test.actions.slice(0, 7));
    expect(run).toMatchObject({ schedule: [[1], [5]], missed: [], doubts: [], violations: [{}] });
    expect(hurried.asFar(attempt(stopped)).spec.plan.actions).toEqual(chain.test.actions);
  });

  test.each([1, 2, 3])("shrinks to the %i faults that it takes to wear a relay out", async (needed) => {
    const { actions } = new Chain({ profile: { marks: true } }, [..."stuvwxyz"].map(link)).test;
    const kills = (plan: Plan) => plan.actions.filter((action) => action.do === "kill").length;
    const plan = { mode: "lock-step", seed: 1, relays: 1, actions, timing };
    expect(kills(await shrink(plan, async (one) => kills(planSchema.parse(one)) >= needed, 30))).toBe(needed);
  });

  test("shares out the sends", () => {
    const { history } = new Story().stage(width, width + 1, width + 1).publish([0, 1, 2, 1]);
    expect([0, 1].map((index) => chain.share(attempt({ history }), index).sinks.rabbitmq)).toEqual([
      { sends: 1, distinct: 1, staleRepeats: 0 },
      { sends: 3, distinct: 2, staleRepeats: 1 },
    ]);
  });
});

test("a relay that is killed inside a transaction has an earlier one to resume from", () => {
  const config = configSchema.parse({ name: "any", stage: { sql: "" }, sinks: [{ kafka: { topic: "orders" } }] });
  const profile = { timing, batch: 10, pollMs: 1, markMs: 1, steps: new Map() };
  const inside = probes({ subject: { config }, profile }).filter(({ name }) => name.startsWith("probe/transaction"));
  const sizes = inside.map(({ actions }) =>
    actions.flatMap((one) => (one.do === "stage" ? (one.perTransaction ?? 1) : [])),
  );
  expect(sizes).toEqual(Array(3).fill([1, 12]));
});

describe("a relay that sends all its events in one publish", () => {
  const sending = (...events: number[]) =>
    new Story("kafka").stage(...WORKLOAD).step({ service: "kafka", operation: "publish", events }).history;
  const steps = new Map([["a", namedSteps(sending(0, 1, 2), "a", 0).named]]);
  const context = { subject: { config: { promises: {} } }, profile: { steps, markMs: 1 } };
  const recovery = recoveries(context).find(({ name }) => name.startsWith("recovery/kill"));

  test("is killed before it, so that there is something to recover", () => {
    expect(recovery.name).toBe("recovery/kill before publish of agg-1 v1 on Kafka");
  });

  test("meets a second fault at its retry, whichever event comes first in that", () => {
    const run = { history: sending(1, 2, 0), doubts: [], violations: [], moments: [] };
    expect(secondFaults(context, [{ recovery, run }]).map(({ name }) => name)).toContain(
      "sweep/kill/after a kill before publish of agg-1 v1 on Kafka, applied publish of agg-1 v1 on Kafka",
    );
  });
});

test("shards that learned different steps still make each probe, search and common cell once", () => {
  const trials = (part: string, count: number) =>
    Array.from({ length: count }, (_, index) => ({
      name: `${part}/${index}`,
      part,
      actions: [],
      cell: part === "sweep",
    }));
  const rest = [...trials("probe", 9), ...trials("search", 9)];
  const shares = [1, 2, 3].map((index) =>
    [...new ShardAssigner({ index, count: 3 }).assign([...trials("sweep", 20 + index).reverse(), ...rest])].map(
      ({ name }) => name,
    ),
  );
  for (const { name } of [...trials("sweep", 21), ...rest])
    expect(shares.filter((share) => share.includes(name))).toHaveLength(1);
  for (const share of shares) expect(share.filter((name) => !name.startsWith("sweep"))).toHaveLength(6);
});

test("the shard that restarts a broker gets none of the long waits", () => {
  const waiting = Array.from({ length: 10 }, (_, index) => ({
    name: `probe/${index}`,
    part: "probe",
    actions: [],
    waits: "long",
  }));
  const restart = { name: "probe/restart", part: "probe", actions: [{ do: "crash", service: "kafka" }] };
  const shares = [1, 2].map((index) => [...new ShardAssigner({ index, count: 2 }).assign([...waiting, restart])]);
  expect(shares).toEqual([[restart], waiting]);
});
