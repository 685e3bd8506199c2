// The consumers' part of a drain: waiting for them, and reading what they did.
import { messageOf, UsageError } from "../model/errors.js";
import type { Effects, EventRef } from "../model/history.js";
import type { Needs } from "./context.js";
import { holdsRedelivery } from "./redeliveries.js";

type Context = Needs<"subject" | "plan" | "clock" | "traffic" | "journal" | "store" | "sinks" | "brokers">;

const CONSUMER_QUIET_MS = 300;
const ASK_MS = 250;

/** Waits for the consumers, including redeliveries to one that was killed. Says whether they applied every event in time. */
export async function awaitConsumers(context: Context, owed: EventRef[], allowedMs: number): Promise<boolean> {
  const { traffic, journal, clock } = context;
  const consumers = [...traffic.actors.values()].filter(({ role }) => role === "consumer");
  if (consumers.length === 0) return true;
  const subscribed = (name: string): boolean =>
    journal.history.incidents.findLast(
      ({ actor, what }) => actor === name && (what === "started" || what === "subscribed"),
    )?.what === "subscribed";
  const quiet = (): boolean => clock() - traffic.activity.lastConsumerMs > CONSUMER_QUIET_MS;
  // A consumer group gives a dead member's partitions to its successor only when its session has timed out.
  await traffic.until(() => consumers.every(({ name }) => subscribed(name)), context.plan.timing.silenceMs);
  // Some brokers redeliver a dead consumer's messages only on a timer. A lost or doubled effect shows only after that.
  const timed = [...context.brokers.values()].filter((one) => one.awaitsAcknowledgement);
  for (const patience = clock() + context.plan.timing.silenceMs; timed.length > 0 && clock() < patience; ) {
    await traffic.until(quiet, patience - clock());
    const awaited = await Promise.all(timed.map((one) => one.awaitsAcknowledgement?.()));
    if (!awaited.includes(true)) break;
    await traffic.until(() => !quiet(), ASK_MS);
  }
  const end = clock() + allowedMs;
  while (await traffic.until(quiet, end - clock())) {
    const effects = await effectsOf(context);
    const applied = effects.every(({ counts }) => owed.every((event) => counts[event]));
    const finished =
      applied && !consumers.some(({ name }) => holdsRedelivery(journal.history, traffic.log.steps, name));
    if (finished || clock() > end) return applied;
    await traffic.until(() => !quiet(), ASK_MS);
  }
  return false;
}

export async function effectsOf(context: Context): Promise<Effects[]> {
  const { subject, store, sinks, journal } = context;
  const all: Effects[] = [];
  for (const { name, effects } of subject.config.consumers) {
    const counts = journal.history.events.map(() => 0);
    const rows = await store.rows(effects).catch((error) => {
      throw new UsageError(`the \`effects\` query of consumer ${name} failed: ${messageOf(error)}`);
    });
    for (const event of rows.flatMap((row) => sinks.eventsInRow(row))) counts[event] = (counts[event] ?? 0) + 1;
    all.push({ consumer: name, counts });
  }
  return all;
}
