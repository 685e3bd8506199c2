import {
  type Action,
  commit,
  drain,
  type Fact,
  fact,
  type History,
  scenario,
  settle,
  sql,
  stage,
} from "../harness/index.js";
import { observed } from "./lib/observed.js";
import { NO_RECOVERY, PATIENT } from "./lib/relays.js";
import { BOARD, TRUSTING_BOARD, workOrders } from "./lib/work-orders.js";

/** Two requests draw the ids 10 and 11. The first commits only after the relay has sent the second. */
const elevenBeforeTen = (aggregateOfTen: number, aggregateOfEleven: number): Action[] => [
  sql("ALTER SEQUENCE outbox_events_id_seq RESTART WITH 10"),
  stage({ events: [aggregateOfTen], end: "open" }),
  stage({ events: [aggregateOfEleven] }),
  settle({ marked: true }),
  commit(),
  drain(),
  sql("SELECT jsonb_object_agg(event_id, id) FROM outbox_events WHERE id <= 11", "ids"),
];

function idsSent(history: History, wanted: string): Fact {
  const ids = observed(history, "ids") as Record<string, number>;
  const sent = history.sinks[0]?.sends.flatMap(({ messageId = "" }) => ids[messageId] ?? []).join(", then ");
  return fact(`RabbitMQ gets id ${wanted}`, sent === wanted, sent);
}

export default [
  scenario({
    name: "commit-order",
    variant: "polling",
    claim:
      "When id 11 commits before id 10, a relay that looks for unstamped rows sends 11, then 10, and loses neither.",
    config: workOrders(),
    env: PATIENT,
    actions: elevenBeforeTen(1, 2),
    expect: { sends: 2, distinct: 2, facts: (history) => [idsSent(history, "11, then 10")] },
  }),
  scenario({
    name: "commit-order",
    variant: "id-cursor",
    claim: "When id 11 commits before id 10, a relay with an id cursor loses 10.",
    config: workOrders({ relay: "broken/cursor-relay" }),
    mode: "free",
    timing: NO_RECOVERY,
    actions: elevenBeforeTen(1, 2),
    expect: { sends: 1, violations: ["no-loss"], facts: (history) => [idsSent(history, "11")] },
  }),
  scenario({
    name: "commit-order",
    variant: "one-aggregate",
    claim:
      "When that happens on one aggregate, a consumer that compares versions ends right, and one that trusts the " +
      "order of arrival ends wrong.",
    config: workOrders({ consumers: [BOARD, TRUSTING_BOARD] }),
    mode: "free",
    order: "per-aggregate",
    actions: [...elevenBeforeTen(1, 1), sql("SELECT jsonb_object_agg(board, version) FROM boards", "boards")],
    expect: {
      sends: 2,
      violations: ["order"],
      facts: (history) => {
        const shown = observed(history, "boards") as Record<string, number>;
        const [comparing, trusting] = [shown[BOARD.name], shown[TRUSTING_BOARD.name]];
        return [
          fact("the consumer that compares versions ends on version 2", comparing === 2, comparing),
          fact("the consumer that trusts arrival ends on version 1", trusting === 1, trusting),
        ];
      },
    },
  }),
];
