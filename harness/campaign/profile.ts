import { isBoundary } from "../adapters/postgres/statement.js";
import { type Attempt, attempt } from "../engine/attempt.js";
import type { Stack } from "../engine/stack.js";
import { STREAMING } from "../launch/readiness.js";
import { drain, settle, stage } from "../model/builders.js";
import type { Broker, Subject } from "../model/config.js";
import { UsageError } from "../model/errors.js";
import type { History, Step } from "../model/history.js";
import { type Action, defaultTiming, type Timing } from "../model/plan.js";
import { idleSteps, median } from "../model/reading.js";
import { diagnose } from "./diagnosis.js";
import { type NamedStep, namedSteps } from "./points.js";
import { withoutStartUp } from "./start-up.js";

/** The smallest workload in which an event has both a neighbour and a successor. */
export const WORKLOAD = [1, 2, 1];
const BACKLOG = 24;
const ASSUMED_BATCH = 100;

/** What the baseline teaches about a relay. */
export interface Profile {
  timing: Timing;
  /** The working steps of each actor on the small workload. */
  steps: Map<string, NamedStep[]>;
  /** The relay's steps that are not among those, because it takes too many. */
  unswept: number;
  batch: number;
  startMs: number;
  /** The pause between two polls, or else the longest that an event waited. */
  pollMs: number;
  /** How long the relay takes to record what it has published. */
  markMs: number;
  /** It recorded all of the workload, in a way that shows on the wire. */
  marks: boolean;
  streaming: boolean;
  /** Brokers on which the relay has a name that runs could not share: a transactional id or a group. */
  alone: Broker[];
}

const ofRelay = ({ steps }: History): Step[] => steps.filter(({ actor, sent }) => actor === "a" && sent !== undefined);
const claimOf = (history: History): Step | undefined =>
  ofRelay(history).find(({ claimed, events }) => claimed.length > 0 && events.length === 0);

/** The gaps between idle polls, of the statement that the relay repeats most. */
function pollGaps(history: History): number[] {
  const idle = idleSteps(history);
  const polls = history.steps.filter(({ actor, delivered }, index) => actor === "a" && idle[index] && delivered);
  const wanted = claimOf(history)?.statement;
  const starts = polls.filter(({ statement }) => statement === wanted).map(({ offered }) => offered);
  return starts.slice(1).map((start, index) => (start - (starts[index] ?? 0)) / 1000);
}

/** The longest time from a commit to the relay's next claim or publish. */
function longestWaitMs(history: History): number {
  const pickUps = ofRelay(history).filter(({ operation, claimed }) => operation === "publish" || claimed.length > 0);
  const waits = history.transactions.map(
    ({ ended = 0 }) => (pickUps.find(({ sent = 0 }) => sent > ended)?.sent ?? ended) - ended,
  );
  return Math.max(0, ...waits) / 1000;
}

function readyStatementOf(history: History, staged: number): string | undefined {
  if (history.incidents.some(({ what, actor }) => what === "streaming" && actor === "a")) return STREAMING;
  const boot = [
    ...new Set(
      ofRelay(history)
        .filter(({ offered, outcome }) => offered < staged && outcome === "ok")
        .map(({ statement }) => statement),
    ),
  ];
  const news = boot.filter((statement) => !isBoundary(statement));
  // The last new thing that it did while starting. An earlier one could come before its LISTEN or its migrations.
  return news.at(-1);
}

export function startMsOf({ incidents }: History): number {
  const [started = 0, ready = 0] = ["started", "ready"].map((name) => incidents.find(({ what }) => what === name)?.at);
  return (ready - started) / 1000;
}

function batchOf(history: History): number {
  const largest = Math.max(0, ...ofRelay(history).map(({ claimed }) => claimed.length));
  if (largest > 0 && largest < BACKLOG) return largest;
  const { detail = "" } = claimOf(history) ?? {};
  const [, parameter, literal] = /\b(?:limit|fetch first)\s+(?:(\$\d+)|(\d+))/i.exec(detail) ?? [];
  const bound = parameter && new RegExp(`\\${parameter} = (\\d+)`).exec(detail)?.[1];
  const stated = Number(literal ?? bound);
  return stated >= BACKLOG ? stated : ASSUMED_BATCH;
}

function learn(subject: Subject, small: Attempt, large: Attempt): Profile {
  const { config } = subject;
  const { history } = small;
  const staged = small.moments[0] ?? 0;
  const both = [history, large.history];
  const pollMs = median(both.flatMap(pollGaps)) ?? Math.max(...both.map(longestWaitMs));
  const own = ofRelay(history);
  const lastAck = own.findLast(({ operation }) => operation === "publish")?.sent ?? 0;
  const marks = own.filter(({ sent = 0, wrote, operation }) => sent > lastAck && (wrote || operation === "checkpoint"));
  const streaming = history.incidents.some(({ what }) => what === "streaming");
  const covered = new Set(own.flatMap(({ operation, events }) => (operation === "checkpoint" ? events : [])));
  const backlog = ofRelay(large.history).filter(
    ({ operation, events }) => operation === "publish" && events.some((event) => event < BACKLOG),
  );
  const backlogMs = ((backlog.at(-1)?.sent ?? 0) - (backlog[0]?.sent ?? 0)) / 1000;
  const defaults = defaultTiming(config);
  const work = small.violations.length === 0 ? withoutStartUp(history, large.history) : history;
  const byActor = new Map(history.actors.map(({ name }) => [name, namedSteps(work, name, staged)]));
  const shared = ({ acks, service }: Step): boolean => service === "kafka" && acks === "transaction";
  const joins = history.incidents.some(({ what, actor }) => what === "joined-group" && actor === "a");
  return {
    timing: {
      ...defaults,
      recoveryMs: config.promises.recoveryMs ?? Math.ceil(Math.max(defaults.recoveryMs, 5 * pollMs) / 1000) * 1000,
      perEventMs: defaults.perEventMs + Math.ceil((3 * backlogMs) / BACKLOG + (2 * pollMs) / batchOf(large.history)),
      quietMs: Math.max(defaults.quietMs, Math.ceil(1.2 * pollMs)),
      idleMs: pollMs < 100 && !streaming ? 500 : 100,
      readyStatement: large.job.plan.timing.readyStatement,
    },
    steps: new Map([...byActor].map(([name, { named }]) => [name, named])),
    unswept: byActor.get("a")?.unnamed ?? 0,
    batch: batchOf(large.history),
    startMs: startMsOf(large.history),
    pollMs,
    markMs: ((marks[0]?.offered ?? lastAck) - lastAck) / 1000,
    marks: streaming ? covered.size === history.events.length : marks.length > 0,
    streaming,
    alone: own.some(shared) || joins ? ["kafka"] : [],
  };
}

/** Two runs with no fault. They show that the config works, and how the relay goes about its work. */
export async function baseline(
  stack: Stack,
  subject: Subject,
  seed: number,
): Promise<{ profile: Profile; runs: Attempt[] }> {
  const run = (actions: Action[], timing: Partial<Timing>, consumers: boolean): Promise<Attempt> =>
    attempt(stack, {
      subject,
      plan: {
        mode: "lock-step",
        seed,
        relays: 1,
        actions,
        consumers,
        timing: { ...defaultTiming(subject.config), quietMs: 200, ...timing },
      },
    });
  const small = await run([stage({ events: WORKLOAD }), drain()], { trial: true, perEventMs: 700 }, true);
  const problem = diagnose(small, subject);
  if (problem !== undefined) throw new UsageError(`${subject.file ?? subject.config.name} does not work: ${problem}`);
  const readyStatement = readyStatementOf(small.history, small.moments[0] ?? 0);
  // The last event comes just after a poll, and so waits for a whole interval.
  const actions = [stage({ events: BACKLOG, aggregates: 4 }), settle(), stage({ events: 1 }), drain()];
  const sound = small.violations.length === 0;
  const large = await run(
    sound ? actions : [actions[0] as Action, drain()],
    { readyStatement, perEventMs: sound ? 1000 : 100 },
    false,
  );
  return { profile: learn(subject, small, large), runs: [small, large] };
}
