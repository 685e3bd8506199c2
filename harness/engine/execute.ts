import { once } from "node:events";
import { statfs } from "node:fs/promises";
import { tmpdir } from "node:os";
import type { BrokerRun } from "../adapters/broker.js";
import { type Broker, brokerOf, readBack, type Subject } from "../model/config.js";
import { messageOf, ServiceError, SubjectError, UsageError } from "../model/errors.js";
import type { Guarantee } from "../model/guarantees.js";
import { emptyHistory, type History, type Learned } from "../model/history.js";
import { databaseOf } from "../model/placeholders.js";
import { crashedBrokers, type Plan, type Schedule } from "../model/plan.js";
import { type Redact, redactHistory, redactor, secretsOf } from "../model/secrets.js";
import { withClusters } from "../model/set-ups.js";
import { within } from "../system/wait.js";
import { systemClock } from "./clock.js";
import type { Needs } from "./context.js";
import { build, setUp } from "./database-setup.js";
import { Follower, scheduleOf } from "./follower.js";
import { PlanInterpreter } from "./interpreter.js";
import { Journal } from "./journal.js";
import { LockStep } from "./lock-step.js";
import { RowWatch } from "./row-watch.js";
import { Scheduler } from "./scheduler.js";
import { startSidecars } from "./sidecars.js";
import { Sinks } from "./sinks.js";
import type { Stack } from "./stack.js";
import { Traffic } from "./traffic.js";

/** Everything that decides one run. */
export interface RunSpec {
  subject: Subject;
  plan: Plan;
  /** A replay follows the schedule of the run that it repeats. */
  schedule?: Schedule | undefined;
  /** In a rerun, the guarantees that the original run violated. */
  sought?: Guarantee[] | undefined;
  /** The routes that the baseline showed. They hold parts of the config, so no replay file has them. */
  routes?: Learned["routes"];
  /** Brokers that no other run may use meanwhile. */
  alone?: Broker[] | undefined;
}

export interface Execution {
  history: History;
  /** For a scenario's own code, which may compare what was observed with the config's literals. Never to be shown. */
  unredacted: { history: History; redact: Redact };
  schedule: Schedule;
  /** When each of the plan's actions began. */
  moments: number[];
  /** The indexes of the points that were not reached. */
  missed: number[];
  /** Where a replay left its schedule. */
  departure: string | undefined;
  durationMs: number;
}

/** With less than this free, the services' writes are failing or about to. */
const FULL_DISK_BYTES = 32 * 2 ** 20;
/** A server that has just died shows as a broken connection a moment before its exit is seen. */
const NOTICE_DEATH_MS = 500;
/** The limit for each step of the clean-up, which may have to restart a server. */
const CLEAN_UP_MS = 300_000;

/** Carries out a plan on the real services. It judges nothing. If `signal` ends it, the error's cause is its reason. */
export async function execute(stack: Stack, given: RunSpec, signal?: AbortSignal): Promise<Execution> {
  const { subject, plan } = given;
  await build(stack, subject);
  const whole = withClusters(subject.config, plan.clusters);
  const config = plan.consumers === false ? { ...whole, consumers: [] } : whole;
  const spec = { ...given, subject: { ...subject, config } };
  return stack.lease(config, [...crashedBrokers(plan.actions), ...(spec.alone ?? [])], (lease) =>
    stack.withIdSpace(plan.seed, async (idSpace) => {
      const hosts = [lease.database, ...[...lease.brokers.values()].map(({ host }) => host)];
      const redact = redactor([...hosts.flatMap(({ secrets }) => secrets), ...secretsOf(subject.config, plan)]);
      const cleanups: (() => unknown)[] = [];
      const stop = signal ? AbortSignal.any([stack.signal, signal]) : stack.signal;
      const [outcome] = await Promise.allSettled([
        perform({ stack, lease, defer: (work) => cleanups.push(work) }, spec, { idSpace, redact, signal: stop }),
      ]);
      const failures = outcome.status === "rejected" ? [outcome.reason] : [];
      for (const cleanup of cleanups.reverse())
        await within("a run's clean-up", CLEAN_UP_MS, Promise.resolve().then(cleanup)).catch((error) =>
          failures.push(error),
        );
      await blameServices(stack, failures, signal);
      if (outcome.status === "rejected" || failures.length > 0)
        throw redacted(failures[0], (text) => redact(text, subject.file));
      return outcome.value;
    }),
  );
}

function redacted(error: unknown, redact: (text: string) => string): Error {
  const message = redact(messageOf(error));
  return error instanceof UsageError ? new UsageError(message) : new ServiceError(message, { cause: error });
}

/** Whatever a run showed while a service was dead or the disk was full says nothing about the relay. */
async function blameServices(stack: Stack, failures: unknown[], own: AbortSignal | undefined): Promise<void> {
  const { bavail, bsize } = await statfs(tmpdir());
  if (bavail * bsize < FULL_DISK_BYTES) stack.abort(new ServiceError(`the disk that holds ${tmpdir()} is full`));
  if (!stack.signal.aborted && !own?.aborted && failures.some((error) => !(error instanceof UsageError))) {
    await once(stack.signal, "abort", { signal: AbortSignal.timeout(NOTICE_DEATH_MS) }).catch(() => {});
  }
  stack.signal.throwIfAborted();
}

async function perform(
  given: Needs<"stack" | "lease" | "defer">,
  { subject, plan, schedule, routes }: RunSpec,
  { idSpace, redact, signal }: { idSpace: number; redact: Redact; signal: AbortSignal },
): Promise<Execution> {
  const { lease, defer } = given;
  const { config } = subject;
  signal.throwIfAborted();
  const clock = systemClock;
  const learned = plan.delivered || routes ? { delivered: plan.delivered, routes } : undefined;
  const history = {
    ...emptyHistory(plan.mode, plan.order ?? config.promises.order),
    database: databaseOf(config),
    leaseMs: config.timers.leaseMs,
    learned,
  };
  const began = clock();
  const journal = new Journal(history, clock);
  const sinks = new Sinks(readBack(config), journal);
  const brokers = new Map<Broker, BrokerRun>();
  for (const [name, { host, alone }] of lease.brokers) {
    const own = readBack(config).filter((sink) => brokerOf(sink) === name);
    const onMessage = sinks.found.bind(sinks);
    const broker = await host.open({ config, sinks: own, worker: lease.worker, alone, recogniser: sinks, onMessage });
    defer(() => broker.close());
    brokers.set(name, broker);
  }
  const store = await lease.database.create(JSON.stringify([subject.folder, config.setup]), (made) =>
    setUp({ ...given, subject, store: made, brokers, sinks }),
  );
  defer(() => lease.database.drop(store));
  if (store.pooler) journal.pooler(store.pooler);
  await store.givePast(plan.world ?? {});
  const sidecars = await startSidecars({ ...given, subject, store, brokers, sinks });
  const rows = new RowWatch(await store.watch(sinks, clock), journal, plan.delivered, redact);

  const traffic = new Traffic(journal, clock, signal);
  const follower = schedule && new Follower(schedule, traffic, history, clock, plan.timing.quietMs);
  const lockStep = plan.mode === "lock-step" ? new LockStep(traffic, plan, clock, store.sessions, follower) : undefined;
  const scheduler = new Scheduler(traffic, history, clock, lockStep);
  const context = {
    ...given,
    subject,
    plan,
    clock,
    store,
    brokers,
    sinks,
    sidecars,
    rows,
    journal,
    traffic,
    scheduler,
  };
  let interpreter: PlanInterpreter | undefined;
  try {
    interpreter = new PlanInterpreter(context, idSpace, lockStep, follower);
    await interpreter.run();
  } catch (error) {
    if (!(error instanceof SubjectError)) throw error;
    journal.doubt({ kind: "unjudged", text: error.message });
  } finally {
    traffic.end();
  }
  journal.close(traffic.log.steps);
  const { moments = [], missed = [] } = interpreter ?? {};
  const shown = { ...history };
  redactHistory(shown, redact);
  return {
    history: shown,
    unredacted: { history, redact },
    schedule: scheduleOf(shown, moments),
    moments,
    missed,
    departure: follower?.departure,
    durationMs: Math.round(clock() - began),
  };
}
