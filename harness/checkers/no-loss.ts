import type { History } from "../model/history.js";
import { labelOf } from "../model/reading.js";
import { actorTitle } from "../model/wording.js";
import { backlogs } from "./backlog.js";
import { type Checker, capitalised, type Evidence } from "./checker.js";
import { explainLoss } from "./loss-cause.js";
import { Trails } from "./trails.js";

/** Working out a cause searches the history, so it is done for this many events. The rest share the last one's. */
const EXPLAINED = 20;

/** One Kafka node cannot show the loss that `acks` below `all` allows, so the request itself is the evidence. */
function weakAcks(history: History): Evidence[] {
  return history.steps.flatMap(({ service, acks, events, sinks, actor }, index) => {
    if (service !== "kafka" || (acks !== "leader" && acks !== "none") || !sinks?.length) return [];
    return events.map((event) => ({
      event,
      sink: sinks[0],
      kind: "not-durable",
      cause: "weak-acks",
      explain: () => ({
        message:
          `${capitalised(actorTitle(history, actor))} published ${labelOf(history, event)} with acks=${acks === "none" ? 0 : 1}, ` +
          "so it is lost if the partition's leader fails before its replicas have it.",
        steps: [index],
      }),
    }));
  });
}

export const noLoss: Checker = (history) => {
  const lacking = backlogs(history).filter(({ missing }) => missing.length > 0);
  const lost = lacking.filter(({ stalled }) => !stalled);
  const trails = lost.length > 0 ? new Trails(history) : undefined;
  const evidence = lost.flatMap(({ sink, missing }) => {
    const explained = trails
      ? missing.slice(0, EXPLAINED).map((event) => explainLoss(history, trails, sink, event))
      : [];
    return missing.flatMap((event, index) =>
      explained
        .slice(Math.min(index, EXPLAINED - 1))
        .slice(0, 1)
        .map((one) => ({ ...one, event })),
    );
  });
  const all = [...evidence, ...weakAcks(history)];
  return all.length === 0 && lacking.length > 0 ? "the relay stalled, so the missing events may yet arrive" : all;
};
