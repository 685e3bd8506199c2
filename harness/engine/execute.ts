import { once } from "node:events";
import { statfs } from "node:fs/promises";
import { tmpdir } from "node:os";
import type { BrokerRun } from "../adapters/broker.js";
import { type Broker, brokerOf, type Subject } from "../model/config.js";
import { messageOf, ServiceError, SubjectError, UsageError } from "../model/errors.js";
import type { Guarantee } from "../model/guarantees.js";
import { emptyHistory, type History } from "../model/history.js";
import { crashedBrokers, type Plan, type Schedule } from "../model/plan.js";
import { redactHistory, redactor, secretsOf } from "../model/secrets.js";
import { build, setUp } from "./database-setup.js";
import { Director } from "./director.js";
import { Follower, scheduleOf } from "./follower.js";
import { LockStep } from "./lock-step.js";
import { Recorder } from "./recorder.js";
import { Scheduler } from "./scheduler.js";
import type { Setting } from "./setting.js";
import { Sinks } from "./sinks.js";
import type { Lease, Stack } from "./stack.js";
import { Stager } from "./stager.js";
import { Traffic } from "./traffic.js";

export interface Job {
  subject: Subject;
  plan: Plan;
  /** A replay follows the schedule of the run that it repeats. */
  schedule?: Schedule | undefined;
  /** What the run that it repeats violated. */
  sought?: Guarantee[] | undefined;
  /** Brokers that no other run may use meanwhile. */
  alone?: Broker[] | undefined;
}

export interface Execution {
  history: History;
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

/** Carries out a plan on the real services. It judges nothing. If `signal` ends it, the error's cause is its reason. */
export async function execute(stack: Stack, given: Job, signal?: AbortSignal): Promise<Execution> {
  const { subject, plan } = given;
  await build(stack, subject);
  const job =
    plan.consumers === false
      ? { ...given, subject: { ...subject, config: { ...subject.config, consumers: [] } } }
      : given;
  return stack.lease(job.subject.config, [...crashedBrokers(plan.actions), ...(job.alone ?? [])], (lease) =>
    stack.withLane(job.plan.seed, async (lane) => {
      const secrets = [...lease.brokers.values()].flatMap(({ host }) => host.secrets);
      const redact = redactor([
        lease.database.server.credentials.password,
        ...secrets,
        ...secretsOf(job.subject.config),
      ]);
      const cleanups: (() => unknown)[] = [];
      const stop = signal ? AbortSignal.any([stack.signal, signal]) : stack.signal;
      const [outcome] = await Promise.allSettled([
        perform(stack, lease, lane, job, stop, (work) => cleanups.push(work)),
      ]);
      const failures = outcome.status === "rejected" ? [outcome.reason] : [];
      for (const cleanup of cleanups.reverse())
        await Promise.resolve()
          .then(cleanup)
          .catch((error) => failures.push(error));
      await blameServices(stack, failures);
      if (outcome.status === "rejected" || failures.length > 0) throw redacted(failures[0], redact);
      redactHistory(outcome.value.history, redact);
      return outcome.value;
    }),
  );
}

function redacted(error: unknown, redact: (text: string) => string): Error {
  const message = redact(messageOf(error));
  return error instanceof UsageError ? new UsageError(message) : new ServiceError(message, { cause: error });
}

/** Whatever a run showed while a service was dead or the disk was full says nothing about the relay. */
async function blameServices(stack: Stack, failures: unknown[]): Promise<void> {
  const { bavail, bsize } = await statfs(tmpdir());
  if (bavail * bsize < FULL_DISK_BYTES) stack.abort(new ServiceError(`the disk that holds ${tmpdir()} is full`));
  if (!stack.signal.aborted && failures.some((error) => !(error instanceof UsageError))) {
    await once(stack.signal, "abort", { signal: AbortSignal.timeout(NOTICE_DEATH_MS) }).catch(() => {});
  }
  stack.signal.throwIfAborted();
}

async function perform(
  stack: Stack,
  lease: Lease,
  lane: number,
  job: Job,
  signal: AbortSignal,
  defer: Setting["defer"],
): Promise<Execution> {
  const { subject, plan } = job;
  const { config } = subject;
  signal.throwIfAborted();
  const began = performance.now();
  const history = emptyHistory(plan.mode, plan.order ?? config.promises.order);
  const sinks = new Sinks(config.sinks, history);
  const brokers = new Map<Broker, BrokerRun>();
  const direct = {};
  for (const [name, { host, alone }] of lease.brokers) {
    const own = config.sinks.filter((sink) => brokerOf(sink) === name);
    const broker = await host.open({
      config,
      sinks: own,
      worker: lease.worker,
      alone,
      recogniser: sinks,
      onMessage: sinks.found.bind(sinks),
    });
    defer(() => broker.close());
    brokers.set(name, broker);
    Object.assign(direct, broker.values(host.server.address));
  }
  const database = await lease.database.create(JSON.stringify([subject.folder, config.setup]), (made) =>
    setUp(subject, made, direct),
  );
  defer(() => lease.database.drop(database));

  const recorder = new Recorder(history);
  const traffic = new Traffic(recorder, signal);
  const follower = job.schedule && new Follower(job.schedule, traffic, history, plan.timing.quietMs);
  const lockStep = plan.mode === "lock-step" ? new LockStep(traffic, plan, lease.database, follower) : undefined;
  const scheduler = new Scheduler(traffic, recorder, lockStep);
  const setting: Setting = {
    subject,
    plan,
    stack,
    lease,
    database,
    brokers,
    sinks,
    recorder,
    traffic,
    scheduler,
    defer,
  };
  let director: Director | undefined;
  try {
    director = new Director(setting, await Stager.create(setting, lane), lockStep, follower);
    await director.direct();
  } catch (error) {
    if (!(error instanceof SubjectError)) throw error;
    history.spoiled = error.message;
  } finally {
    traffic.end();
  }
  recorder.finish();
  const { moments = [], missed = [] } = director ?? {};
  const durationMs = Math.round(performance.now() - began);
  return {
    history,
    schedule: scheduleOf(history, moments),
    moments,
    missed,
    departure: follower?.departure,
    durationMs,
  };
}
