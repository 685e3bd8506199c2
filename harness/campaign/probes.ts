import * as act from "../model/builders.js";
import { type Broker, brokerOf, type Config, stagesInRelay } from "../model/config.js";
import type { Kind } from "../model/kinds.js";
import { stagesPayload } from "../model/placeholders.js";
import { type Action, NETWORK_EFFECTS } from "../model/plan.js";
import { WORKLOAD } from "./profile.js";
import { type Context, coastMs, reactionMs, type Trial } from "./trial.js";

/** Longer than the retries that Kafka and AMQP clients make by themselves. */
const OUTAGE_MS = 12_000;
/** How long an idle relay is watched, and a late commit kept waiting. */
const LINGER_MS = 8000;
const LARGEST_BACKLOG = 2500;
const BACKLOG_BUDGET_MS = 30_000;

export const RETAINED_WAL = "WAL that the slot retains while the outbox is idle";
const RETAINED_WAL_SQL = `
  SELECT max(pg_wal_lsn_diff(pg_current_wal_lsn(), confirmed_flush_lsn)) AS bytes
  FROM pg_replication_slots WHERE active`;

export function probe(name: string, exposes: Kind[], actions: Action[], more: Partial<Trial> = {}): Trial {
  return { name: `probe/${name}`, exposes, actions, ...more };
}

export const brokersRead = ({ sinks }: Config): Broker[] => [...new Set(sinks.map(brokerOf))];
const workload = (): Action => act.stage({ events: WORKLOAD });

/** Runs for `ms`, ageing the rows as it goes. */
export function endure({ timers }: Config, ms: number): Action[] {
  if (timers.ageSql === undefined) return [act.runFor(ms)];
  return Array.from({ length: 24 }, () => [act.age(), act.runFor(ms / 24)]).flat();
}

/** More than two batches, if the relay gets through those in good time. */
export function backlogSize({ profile }: Context): number {
  const affordable = BACKLOG_BUDGET_MS / Math.max(1, (profile.timing.perEventMs - 20) / 3);
  return Math.round(Math.max(30, Math.min(2.5 * profile.batch, LARGEST_BACKLOG, affordable)));
}

function writerProbes(context: Context): Trial[] {
  const { profile, subject } = context;
  const react = act.runFor(reactionMs(profile));
  const late = (wait: Action): Action[] => [
    act.stage({ events: [1], end: "open" }),
    act.stage({ events: [2, 3] }),
    wait,
    act.commit(),
  ];
  // With no earlier transaction a relay has no position to resume from, and starts afresh.
  const together = [act.stage({ events: [3] }), act.stage({ events: 12, aggregates: 2, perTransaction: 12 })];
  const backlog = act.stage({ events: backlogSize(context), aggregates: 7, perTransaction: 10 });
  const killAt = (event: string): Action[] => [
    act.runUntil("a", act.before({ publish: event })),
    act.hold("a"),
    act.coast(coastMs(profile)),
    act.kill("a"),
  ];
  const payloads = stagesPayload(subject.config) ? (["awkward", "large"] as const) : [];
  return [
    probe("late-commit", ["skips-late-commit"], late(react)),
    probe("late-commit/long", ["skips-late-commit"], late(act.runFor(reactionMs(profile) + LINGER_MS)), {
      waits: true,
    }),
    probe(
      "rollback",
      ["waits-on-gap", "publishes-in-transaction"],
      [act.stage({ events: [1] }), act.stage({ events: [2], end: "rollback" }), workload()],
    ),
    probe(
      "rollback/late",
      ["waits-on-gap", "publishes-in-transaction"],
      [act.stage({ events: [3], end: "open" }), workload(), react, act.rollback()],
    ),
    ...["agg-2 v1", "agg-1 v4", "agg-2 v6"].map((event) =>
      probe(`transaction/kill before ${event}`, ["resumes-mid-transaction"], [...together, ...killAt(event)]),
    ),
    probe("backlog", ["wrong-key"], [backlog], { mode: "free" }),
    probe(
      "backlog/kill",
      ["unstable-id"],
      [backlog, act.runUntil("a", act.after({ publish: "agg-7 v4" })), act.kill("a")],
      { mode: "free" },
    ),
    ...payloads.map((payload) => probe(`payload/${payload}`, ["alters-payload"], [act.stage({ events: 1, payload })])),
  ];
}

function idleProbes({ profile, subject: { config } }: Context): Trial[] {
  const settled = [workload(), act.settle({ marked: profile.marks })];
  const one = act.stage({ events: [1] });
  const watch = act.runFor(Math.max(LINGER_MS, 1.5 * (config.timers.leaseMs ?? 0), reactionMs(profile)));
  const retained = profile.streaming
    ? [act.sql("SELECT pg_switch_wal()"), watch, act.sql(RETAINED_WAL_SQL, RETAINED_WAL)]
    : [watch];
  const whileAway = stagesInRelay(config) ? [] : [workload()];
  return [
    probe("while-down", ["loses-position"], [workload(), act.settle({ marked: true }), act.kill("a"), ...whileAway], {
      waits: !profile.marks,
    }),
    probe("quiet-tail", ["notify-only"], [...settled, act.cut("a", "postgres"), one]),
    probe(
      "quiet-tail/outage",
      ["notify-only"],
      [...settled, act.network("a", "postgres", "outage"), act.runFor(300), ...whileAway, act.heal()],
    ),
    ...brokersRead(config).map((broker) =>
      probe(
        `idle-cut/${broker}`,
        ["never-recovers"],
        [...settled, act.network("a", broker, "outage"), act.heal(), one],
      ),
    ),
    probe("watch-on", ["resends-for-ever"], [...settled, ...retained], { waits: true }),
  ];
}

function brokerProbes({ profile, subject: { config } }: Context, broker: Broker): Trial[] {
  const { retryBudgetMs = 0, retentionMs = 0 } = config.timers;
  const long = endure(config, Math.max(OUTAGE_MS, 1.5 * retryBudgetMs, 1.5 * retentionMs, 2 * reactionMs(profile)));
  const first = { publish: 1, on: broker };
  const outage = act.network("a", broker, "outage");
  const brief = act.runFor(reactionMs(profile));
  const lostAck = [
    workload(),
    act.runUntil("a", act.applied(first)),
    act.cut("a"),
    outage,
    act.stage({ events: [3, 4, 5] }),
  ];
  return [
    probe(
      `long-outage/${broker}`,
      ["spends-retries", "deletes-unsent"],
      [workload(), act.runUntil("a", act.before(first)), outage, ...long],
      { mode: "free", waits: true },
    ),
    probe(
      `long-refusal/${broker}`,
      ["spends-retries", "deletes-unsent"],
      [act.refuseAll(broker), workload(), ...long],
      { mode: "free", waits: true },
    ),
    probe(`lost-ack/${broker}`, ["reuses-sequence"], [...lostAck, brief]),
    // The client's own retries must run out before it takes up the next batch.
    ...(broker === "kafka"
      ? [probe("lost-ack/long", ["reuses-sequence"], [...lostAck, act.runFor(OUTAGE_MS)], { waits: true })]
      : []),
    ...(broker === "rabbitmq" && config.promises.unroutable === "kept"
      ? [
          probe(
            "unroutable",
            ["ignores-unroutable"],
            [act.unbind(), workload(), act.runUntil("a", act.after(first)), brief],
          ),
        ]
      : []),
  ];
}

/** The sweep silences a connection before a step. These leave a session holding locks, and a listener deaf. */
function silenceProbes({ profile }: Context): Trial[] {
  const claim = profile.steps.get("a")?.find(({ step }) => step.claimed.length > 0 && step.events.length === 0);
  const shapes = {
    idle: [workload(), act.settle(), act.silence("a", "postgres"), workload()],
    claimed: claim && [workload(), act.runUntil("a", act.applied(claim.name)), act.silence("a"), workload()],
  };
  return Object.entries(shapes).flatMap(([name, actions]) =>
    actions ? [probe(`silence/${name}`, ["no-deadline"], actions, { waits: true })] : [],
  );
}

function networkProbes({ profile, subject: { config } }: Context): Trial[] {
  const lasting = NETWORK_EFFECTS.filter((effect) => effect !== "outage" && effect !== "reset");
  return (["postgres", ...brokersRead(config)] as const).flatMap((service) =>
    lasting.map((effect) => {
      const fault = [
        act.runUntil("a", act.before({ publish: 1 })),
        act.network("a", service, effect),
        act.runFor(reactionMs(profile)),
      ];
      return probe(`network/${service} ${effect}`, ["never-recovers"], [workload(), ...fault], { mode: "free" });
    }),
  );
}

function restartProbes({ subject: { config } }: Context): Trial[] {
  return (["postgres", ...brokersRead(config)] as const).map((service) => {
    const actions = [
      workload(),
      act.settle(),
      workload(),
      act.runUntil("a", act.applied({ publish: 1 })),
      act.crash(service),
      act.heal(),
    ];
    return probe(`restart/${service}`, service === "postgres" ? ["never-recovers"] : ["not-durable"], actions, {
      mode: "free",
    });
  });
}

/** Runs for the kinds of fault that need a particular shape. */
export function probes(context: Context): Trial[] {
  const { config } = context.subject;
  const poison = [act.stage({ events: [1], poison: true }), act.stage({ events: [2, 1, 3, 2, 4] })];
  const repeat = [workload(), act.runUntil("a", act.applied({ publish: 1 })), act.kill("a")];
  return [
    ...silenceProbes(context),
    ...writerProbes(context),
    ...idleProbes(context),
    ...brokersRead(config).flatMap((broker) => brokerProbes(context, broker)),
    ...(config.promises.poison === "isolated" ? [probe("poison", ["poison-blocks"], poison, { mode: "free" })] : []),
    ...(config.consumers.length > 0 ? [probe("consumers/repeat", [], repeat, { consumers: true })] : []),
    ...networkProbes(context),
    ...restartProbes(context),
  ];
}
