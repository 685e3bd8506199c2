import type { Attempt } from "../engine/attempt.js";
import type { Subject } from "../model/config.js";
import type { History } from "../model/history.js";
import { SERVICE_NAMES, seconds } from "../model/wording.js";

function lastOutput({ output, actors }: History): string {
  const parts = actors.map(({ name }) => {
    const lines = output
      .filter(({ actor }) => actor === name)
      .map(({ text }) => text)
      .join("")
      .trimEnd()
      .split("\n");
    return lines.join("")
      ? `\nThe output of ${name} ended:\n${lines
          .slice(-20)
          .map((line) => line.slice(0, 500))
          .join("\n")}`
      : "";
  });
  return parts.join("") || "\nIt printed nothing.";
}

function whyNothingArrived(history: History, { config }: Subject, sink: History["sinks"][number]): string {
  const { incidents, steps, transactions, drain } = history;
  const broker = SERVICE_NAMES[sink.broker];
  const refusal = transactions.find(({ error }) => error !== undefined);
  if (transactions.every(({ outcome }) => outcome !== "committed"))
    return `staging failed: ${refusal?.error ?? "it never finished"}`;
  if (sink.unrecognised) {
    return (
      `the messages in ${sink.name} carry no event id, so they cannot be told apart. One has: ${sink.unrecognised.sample}\n` +
      "Stage ${event.id} or ${event.payload} into a column that the relay sends on, or give the sink a `decode` hook"
    );
  }
  const exit = incidents.findLast(({ what }) => what === "exited");
  if (exit)
    return `${exit.actor === "app" ? "the application" : "the relay"} ${exit.detail}, and nothing reached ${sink.name}`;
  const failed = steps.findLast(({ outcome }) => outcome === "error");
  if (failed)
    return `nothing reached ${sink.name}. ${SERVICE_NAMES[failed.service]} answered "${failed.reply}" to: ${failed.statement}`;
  const waited = `in ${seconds(drain?.deadlineMs ?? 0)}`;
  for (const service of ["postgres", sink.broker] as const) {
    if (incidents.some((incident) => incident.what === "connected" && incident.service === service)) continue;
    if (service !== "postgres" && steps.every(({ claimed }) => claimed.length === 0) && history.receipts.length === 0)
      break;
    return `the relay did not connect to ${SERVICE_NAMES[service]} at the address that it was given ${waited}. If it has an address of its own, it goes round the gate`;
  }
  const publish = steps.find(({ operation, service }) => operation === "publish" && service === sink.broker);
  const wanted = config.sinks
    .map(({ kafka, rabbitmq }) => kafka?.topic ?? rabbitmq?.exchange ?? rabbitmq?.queue)
    .join(", ");
  const parts = sink.broker === "kafka" ? "topic" : "exchange and routing key";
  if (publish)
    return `the relay published to the ${parts} "${publish.statement}", and nothing reached ${sink.name}. The sinks are: ${wanted}`;
  return steps.some(({ claimed }) => claimed.length > 0) || history.receipts.length > 0
    ? `the relay read the events, but published nothing to ${broker} ${waited}. The sinks are: ${wanted}`
    : `the relay did not pick up the staged events ${waited}. Check that \`stage\` writes rows as your application does; if the relay is only slow, raise promises.recoveryMs`;
}

/** Why the first run shows that the config does not work, if it does. */
export function diagnose({ history, doubts, guarantees }: Attempt, subject: Subject): string | undefined {
  if (history.spoiled) return history.spoiled;
  const empty = history.sinks.find(({ sends }) => sends.length === 0);
  if (empty) return `${whyNothingArrived(history, subject, empty)}.${lastOutput(history)}`;
  if (guarantees.progress.state === "not-tested") return `${doubts.join("; ")}.${lastOutput(history)}`;
  if (!history.incidents.some(({ what, service }) => what === "connected" && service === "postgres")) {
    return `the relay reached Postgres some other way than through its gate.${lastOutput(history)}`;
  }
  const unapplied = history.effects.find(({ counts }) => counts.every((count) => count === 0));
  return (
    unapplied &&
    `the \`effects\` query of consumer ${unapplied.consumer} returned no row with an event's id.${lastOutput(history)}`
  );
}
