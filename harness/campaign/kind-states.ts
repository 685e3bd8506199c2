import type { Attempt } from "../engine/attempt.js";
import { type Config, stagesInRelay } from "../model/config.js";
import { KIND_NAMES, type Kind } from "../model/kinds.js";
import { readsStdin } from "../model/placeholders.js";
import type { Finding, KindState, Measurement, RunResult } from "../model/results.js";
import { plural, SERVICE_NAMES, seconds } from "../model/wording.js";
import { brokersRead, RETAINED_WAL } from "./probes.js";
import type { Context, Trial } from "./trial.js";

/** What the long probes saw. Kinds that hang on a relay's own timers are reported as what was survived. */
export class Endurance {
  readonly measurements: Measurement[] = [];
  readonly survived = new Map<Kind, string>();

  readonly observe = ({ name, exposes }: Trial, { history, violations, doubts }: Attempt): void => {
    const retained = history.observations.find((observation) => observation.name === RETAINED_WAL)?.rows[0]?.bytes;
    if (retained)
      this.measurements.push({ name: RETAINED_WAL, value: Math.round(Number(retained) / 1024), unit: "kB" });
    const [fault] = history.faults;
    if (!fault?.ended || violations.length + doubts.length > 0) return;
    const lastedMs = (fault.ended - fault.at) / 1000;
    if (exposes.includes("stale-leader")) this.survived.set("stale-leader", `survived a ${seconds(lastedMs)} freeze`);
    if (!name.startsWith("probe/long-refusal")) return;
    const refused = history.steps.filter((step) => step.refused);
    const attempts = Math.max(
      ...history.events.map((_, event) => refused.filter(({ events }) => events.includes(event)).length),
    );
    const value = Number(((1000 * refused.length) / lastedMs).toFixed(1));
    this.measurements.push({
      name: `attempts while ${SERVICE_NAMES[fault.service ?? "kafka"]} refuses every publish`,
      value,
      unit: "per second",
    });
    this.survived.set("spends-retries", `survived a ${seconds(lastedMs)} outage, ${plural(attempts, "attempt")}`);
    this.survived.set("deletes-unsent", `survived a ${seconds(lastedMs)} outage`);
  };
}

/** Why a kind cannot be shown with this config, whatever ran. */
function obstacles(
  { subject: { config }, profile }: Context,
  runs: RunResult[],
): Partial<Record<Kind, string | false>> {
  const { promises, stage } = config;
  const brokers = brokersRead(config);
  const single = promises.instances === 1 && "the config promises one instance";
  const unheld = (name: "stable-id" | "intact"): string | false =>
    runs.every(({ guarantees }) => guarantees[name].state === "not-tested") && (runs[0]?.guarantees[name].why ?? false);
  const unordered = promises.order === "none" && "the config promises no order";
  return {
    "ignores-unroutable": brokers.includes("rabbitmq")
      ? promises.unroutable !== "kept" && "promises.unroutable is not `kept`"
      : "there is no RabbitMQ sink",
    "confirms-early": !profile.streaming && "the relay reads no replication stream",
    "resumes-mid-transaction":
      !(stage.sql || stage.copy || readsStdin(stage)) && "`stage` makes one transaction for each event",
    "loses-position": stagesInRelay(config) && "nothing can be staged while the relay is down",
    "publishes-in-transaction": !(stage.command || stage.http) && "`stage` does not go through the application's code",
    "retry-overtaken": unordered,
    "wrong-key": unordered,
    "splits-aggregate": single || unordered,
    "stale-leader": single,
    "instances-repeat": single,
    "reuses-sequence": !brokers.includes("kafka") && "there is no Kafka sink",
    "unstable-id": unheld("stable-id"),
    "alters-payload": unheld("intact"),
    "poison-blocks": promises.poison !== "isolated" && "promises.poison is not `isolated`",
  };
}

const TIMERS: Partial<Record<Kind, keyof Config["timers"]>> = {
  "spends-retries": "retryBudgetMs",
  "stale-leader": "leaseMs",
  "deletes-unsent": "retentionMs",
};

export const NOT_RUN = "no run for it was made";

export function kindStates(
  context: Context,
  runs: RunResult[],
  findings: Finding[],
  { survived }: Endurance,
): KindState[] {
  const { waive, timers } = context.subject.config;
  const blocked = obstacles(context, runs);
  return KIND_NAMES.map((kind): KindState => {
    if (waive[kind] !== undefined) return { kind, state: "not-tested", note: `waived: ${waive[kind]}` };
    if (findings.some((finding) => finding.kind === kind)) return { kind, state: "found" };
    const own = runs.filter(({ exposes }) => exposes?.includes(kind));
    const failed = own.some(({ verdict }) => verdict === "fail") && "its runs failed for another reason";
    const unsure = !own.some(({ verdict }) => verdict === "pass") && (own[0]?.reason ?? NOT_RUN);
    const timer = TIMERS[kind];
    const untimed = timer && timers[timer] === undefined && timers.ageSql === undefined;
    const outlast =
      untimed &&
      `${survived.get(kind) ?? "only short faults were tried"}, but the config gives neither timers.${timer} nor timers.ageSql`;
    const why = blocked[kind] || failed || unsure || outlast;
    return why ? { kind, state: "not-tested", note: why } : { kind, state: "tested", note: survived.get(kind) };
  });
}
