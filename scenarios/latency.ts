import { drain, type History, type Measurement, runFor, scenario, settle, sql, stage } from "../harness/index.js";
import { ON_AN_OUTBOX } from "./lib/cdc.js";
import { pollingRelay } from "./lib/relays.js";

const POLLING = { variant: "polling", config: pollingRelay("kafka"), env: { OUTBOX_POLL_MS: "500" } };

/** From each COMMIT to the broker's ack, in milliseconds, shortest first. */
function delays({ events, transactions, steps }: History): number[] {
  return events
    .map(({ transaction }, event) => {
      const publish = steps.find((step) => step.operation === "publish" && step.events.includes(event));
      return ((publish?.answered ?? 0) - (transactions[transaction]?.commitSent ?? 0)) / 1000;
    })
    .sort((a, b) => a - b);
}

function measure(history: History): Measurement[] {
  const sorted = delays(history);
  const [from = 0, to = 0] = history.observations.map(({ at }) => at);
  const queries = history.steps.filter(({ operation, sent = 0 }) => operation === "query" && sent > from && sent < to);
  return [
    { name: "commit to ack, median", value: sorted[sorted.length >> 1] ?? 0, unit: "ms" },
    { name: "commit to ack, longest", value: sorted.at(-1) ?? 0, unit: "ms" },
    { name: "queries while idle", value: Math.round((queries.length * 1e7) / (to - from)) / 10, unit: "per second" },
  ];
}

export default [POLLING, ...ON_AN_OUTBOX].map((relay) =>
  scenario({
    name: "latency",
    ...relay,
    claim:
      relay === POLLING
        ? "Polling every 500 ms delays an event by up to one interval, and queries while idle. Measured, not judged."
        : "Change data capture does not wait for a poll of the table. Its delay and idle queries are measured, not judged.",
    mode: "free",
    actions: [
      stage({ events: 1 }),
      settle(),
      stage({ events: 25, aggregates: 5, everyMs: 40 }),
      settle(),
      sql("SELECT", "idle from"),
      runFor(1500),
      sql("SELECT", "idle until"),
      drain(),
    ],
    expect: { distinct: 26 },
    measure,
  }),
);
