// Histories and results for the reports' tests.
import { GUARANTEE_NAMES } from "../../../harness/model/guarantees.js";
import { emptyHistory, type History, type Step } from "../../../harness/model/history.js";
import type { Finding, Results, RunResult, Violation } from "../../../harness/model/results.js";

/** Records a history by hand: one relay, `a`, and one sink. */
export function recorder() {
  const history = emptyHistory("lock-step", "per-aggregate");
  history.actors.push({ name: "a", role: "relay" });
  history.sinks.push({ name: "kafka", broker: "kafka", sends: [] });
  const versions = new Map<number, number>();
  let now = 0;
  const tick = () => (now += 250);
  const step = (fields: Partial<Step>) =>
    history.steps.push({
      actor: "a",
      service: "postgres",
      connection: 1,
      operation: "query",
      statement: "SELECT",
      detail: fields.statement ?? "SELECT",
      events: [],
      claimed: [],
      offered: tick(),
      sent: tick(),
      answered: tick(),
      delivered: tick(),
      outcome: "ok",
      transaction: history.steps.length,
      ...fields,
    }) - 1;
  return {
    history,
    tick,
    step,
    stage(aggregate: number, outcome: "committed" | "rolled-back" = "committed") {
      const version = (versions.get(aggregate) ?? 0) + 1;
      versions.set(aggregate, version);
      const ref = history.events.length;
      const id = `00000000-0000-4000-8000-${String(ref).padStart(12, "0")}`;
      history.events.push({ id, label: `agg-${aggregate} v${version}`, aggregate, version, transaction: ref });
      history.transactions.push({ by: "writer", events: [ref], began: tick(), ended: tick(), outcome });
      return ref;
    },
    poll: (claimed: number[] = []) => step({ statement: "SELECT * FROM outbox WHERE sent IS NULL", claimed }),
    mark: (events: number[]) => step({ statement: "UPDATE outbox SET sent = now()", wrote: true, events }),
    publish(event: number) {
      history.sinks[0].sends.push({ event, partition: 0, messageId: history.events[event].id });
      const to = { service: "kafka", sinks: ["kafka"], statement: "orders", transaction: undefined } as const;
      return step({ ...to, operation: "publish", acks: "all", events: [event] });
    },
    kill(at: number, phase: "before" | "after") {
      const moment = tick();
      history.faults.push({ action: { do: "kill", actor: "a" }, at: moment, ended: moment, step: at, phase });
      history.incidents.push({ at: tick(), actor: "a", what: "started" });
    },
  };
}

/** `before` events go through cleanly. The next is marked, and the relay is killed before it is published. */
export function lossAfter(before: number, after = 0): { history: History; violation: Violation } {
  const record = recorder();
  const relay = (count: number) => {
    for (let index = 0; index < count; index++) {
      const event = record.stage((index % 25) + 2);
      record.poll([event]);
      record.publish(event);
      record.mark([event]);
    }
  };
  relay(before);
  record.poll();
  record.poll();
  const lost = record.stage(1);
  record.poll([lost]);
  const mark = record.mark([lost]);
  record.history.output.push({ at: record.tick(), actor: "a", text: "marked one\n" });
  record.kill(mark, "after");
  record.poll();
  relay(after);
  const violation: Violation = {
    guarantee: "no-loss",
    kind: "marks-early",
    cause: "marked-unsent",
    message: `agg-1 v1 was lost. Relay a marked it at step ${mark + 1} and was killed before publishing it.`,
    count: 1,
    events: [lost],
    steps: [mark],
    faults: [0],
    needsConfirming: false,
  };
  return { history: record.history, violation };
}

const held = () =>
  Object.fromEntries(
    GUARANTEE_NAMES.map((name) => [name, { state: "held", under: ["kill"] }]),
  ) as Results["guarantees"];

export function run(scenario: string, fields: Partial<RunResult> = {}): RunResult {
  return {
    scenario,
    verdict: "pass",
    expected: [],
    mode: "lock-step",
    seed: 1,
    actions: ["stage 1 event on 1 aggregate", "kill a", "drain"],
    sinks: { kafka: { sends: 300, distinct: 250, staleRepeats: 0 } },
    violations: [],
    guarantees: held(),
    facts: [],
    measurements: [],
    historyDigest: "0123456789abcdef",
    durationMs: 410,
    replay: `replays/${scenario.replace(/\W+/g, "-")}.json`,
    ...fields,
  };
}

export function failedRun(scenario: string, fields: Partial<RunResult> = {}, loss = lossAfter(0)): RunResult {
  return run(scenario, { verdict: "fail", history: loss.history, violations: [loss.violation], ...fields });
}

export function finding(of: RunResult, fields: Partial<Finding> = {}): Finding {
  return {
    id: "no-loss/marked-unsent",
    guarantee: "no-loss",
    kind: "marks-early",
    message: of.violations[0].message,
    remedy: "Mark an event only after the broker has acked it.",
    run: of.scenario,
    replay: of.replay,
    replays: { tried: 5, reproduced: 4 },
    seen: 3,
    status: "new",
    ...fields,
  };
}

export function results(runs: RunResult[], fields: Partial<Results> = {}): Results {
  return {
    formatVersion: 1,
    command: "run",
    verdict: "pass",
    partial: false,
    seed: 7,
    startedAt: "2026-01-02T03:04:05.000Z",
    durationMs: 1234,
    provider: "local",
    versions: { node: "20.18.1" },
    guarantees: held(),
    findings: [],
    resolved: [],
    kinds: [],
    measurements: [],
    leftOut: [],
    runs,
    ...fields,
  };
}
