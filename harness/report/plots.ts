import type { History, Moment, Series, Step } from "../model/history.js";
import { closingEvents } from "../model/reading.js";

export interface Plot extends Series {
  /** `steps` holds each value until the next. */
  shape: "steps" | "line" | "dots";
}

const BUCKETS = 300;

/** Keeps the lowest and highest point of each stretch of time, so that no spike is averaged away. */
function thin(points: Series["points"]): Series["points"] {
  const [first, last] = [points[0], points.at(-1)];
  if (points.length <= 2 * BUCKETS || !first || !last) return points;
  const width = (last[0] - first[0] + 1) / BUCKETS;
  const extremes = new Map<number, [low: typeof first, high: typeof first]>();
  for (const point of points) {
    const bucket = Math.floor((point[0] - first[0]) / width);
    const [low, high] = extremes.get(bucket) ?? [point, point];
    extremes.set(bucket, [point[1] < low[1] ? point : low, point[1] > high[1] ? point : high]);
  }
  return [...new Set([first, ...[...extremes.values()].flat(), last])].sort((a, b) => a[0] - b[0]);
}

/** When the broker took the step's events. A publish that asks for no ack counts once it is sent. */
function takenAt(step: Step): Moment | undefined {
  if (step.operation === "publish" && step.acks === "none") return step.sent;
  const confirms = step.operation === "broker-commit" || (step.operation === "publish" && step.acks !== "transaction");
  return confirms && step.outcome === "ok" ? step.answered : undefined;
}

/** For each event, when the last of the sinks first took it; Infinity if one never did. */
function ackMoments({ events, sinks, steps }: History): Moment[] {
  const latest = events.map(() => 0);
  for (const sink of sinks) {
    const first = events.map(() => Infinity);
    for (const step of steps) {
      const at = takenAt(step);
      if (at === undefined || !(step.sinks?.includes(sink.name) ?? step.service === sink.broker)) continue;
      for (const event of step.events) first[event] = Math.min(first[event] ?? Infinity, at);
    }
    first.forEach((at, event) => {
      latest[event] = Math.max(latest[event] ?? 0, at);
    });
  }
  return latest;
}

function derivedPlots(history: History): Plot[] {
  const acks = ackMoments(history);
  const changes: Series["points"] = [];
  const latencies: Series["points"] = [];
  const closing = closingEvents(history);
  history.events.forEach((event, ref) => {
    const { outcome, ended, commitSent = ended ?? 0 } = history.transactions[event.transaction] ?? {};
    if (outcome !== "committed" || ended === undefined) return;
    // A relay can see a commit before the writer hears of it.
    const acked = Math.max(acks[ref] ?? Infinity, ended);
    if (acked > ended) changes.push([ended, 1]);
    if (acked === Infinity) return;
    if (acked > ended) changes.push([acked, -1]);
    // An event that was published before its COMMIT has no such time, and a run's measurements leave the canary out.
    const at = acks[ref] ?? 0;
    if (at > commitSent && !closing.has(ref)) latencies.push([at, (at - commitSent) / 1000]);
  });
  let size = 0;
  const backlog: Series["points"] = [[0, 0]];
  for (const [at, change] of changes.sort((a, b) => a[0] - b[0])) {
    size += change;
    backlog.push([at, size]);
  }
  return [
    {
      name: "Backlog: committed, not yet acked",
      unit: "events",
      shape: "steps",
      points: changes.length ? backlog : [],
    },
    { name: "Commit to ack", unit: "ms", shape: "dots", points: latencies.sort((a, b) => a[0] - b[0]) },
  ];
}

/** The backlog, the latency and whatever the scenario sampled, each in a few hundred points. */
export function plotsOf(history: History): Plot[] {
  const sampled = history.series.map((series): Plot => ({ ...series, shape: "line" }));
  return [...(history.sinks.length > 0 ? derivedPlots(history) : []), ...sampled]
    .map((plot) => ({ ...plot, points: thin(plot.points.filter(([, value]) => Number.isFinite(value))) }))
    .filter((plot) => plot.points.length > 0);
}
