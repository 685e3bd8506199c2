import fc from "fast-check";
import {
  after,
  drain,
  fact,
  type History,
  kill,
  type Plan,
  property,
  restart,
  runUntil,
  type Script,
  stage,
} from "../harness/index.js";
import { BROKERS, PATIENT, pollingRelay } from "./lib/relays.js";

/** Each kill comes after so many acks of one life of the relay. */
function script(events: number, batch: number, kills: number[]): Script {
  return {
    env: { ...PATIENT, BATCH_SIZE: `${batch}` },
    actions: [
      stage({ events, aggregates: 25 }),
      ...kills.flatMap((ack) => [runUntil("a", after({ ack })), kill("a"), restart("a")]),
      drain(),
    ],
  };
}

/** A life that ends after `acks` has marked its whole batches before the one in hand. */
const markedBy = (acks: number, batch: number): number => Math.floor((acks - 1) / batch) * batch;

const scripts = fc
  .tuple(
    fc.integer({ min: 1, max: 120 }),
    fc.integer({ min: 1, max: 50 }),
    fc.array(fc.nat(1000), { minLength: 1, maxLength: 3 }),
  )
  .map(([events, batch, picks]) => {
    let left = events;
    const kills = picks.map((pick) => {
      const acks = 1 + (pick % left);
      left -= markedBy(acks, batch);
      return acks;
    });
    return script(events, batch, kills);
  });

/** How often each event must be sent, worked out from the plan alone. */
function predictedSends({ events }: History, { actions, env }: Plan): number[] {
  const sends = events.map(() => 1);
  let marked = 0;
  for (const action of actions) {
    if (action.do !== "run-until") continue;
    const acks = action.point.nth ?? 1;
    const end = marked + acks;
    marked += markedBy(acks, Number(env?.BATCH_SIZE));
    for (let event = marked; event < end; event++) sends[event] = (sends[event] ?? 0) + 1;
  }
  return sends;
}

export default BROKERS.map((broker) =>
  property({
    name: "duplicate-shape",
    variant: broker,
    claim:
      "Whatever the backlog, batch size and kill points, the repeats are exactly the acked part of each interrupted batch.",
    config: pollingRelay(broker),
    cases: 8,
    scripts,
    examples: [script(250, 100, [50])],
    expect: {
      facts: (history, plan) => {
        const sends = history.events.map(
          (_, event) => history.sinks[0]?.sends.filter((send) => send.event === event).length,
        );
        const wrong = predictedSends(history, plan).filter((count, event) => count !== sends[event]).length;
        return [
          fact(
            "each event is sent once, and once more for each batch that was killed after its ack",
            wrong === 0,
            `${wrong} differ`,
          ),
        ];
      },
    },
  }),
);
