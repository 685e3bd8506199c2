import {
  type Action,
  after,
  drain,
  fact,
  heal,
  network,
  repeatsOf,
  runFor,
  runUntil,
  type Service,
  scenario,
  settle,
  stage,
} from "../harness/index.js";
import { BROKERS, orderedRelay } from "./lib/relays.js";

const EFFECTS = ["outage", "reset", "silence", "latency"] as const;

/** A new batch, with one effect on one link from its fifth ack on, for long enough that the batch cannot end first. */
const midBatch = (link: Service): Action[] =>
  EFFECTS.flatMap((effect) => [
    stage({ events: 20, aggregates: 4 }),
    runUntil("a", after({ ack: 5 })),
    network("a", link, effect),
    runFor(300),
    heal(),
    settle(),
  ]);

export default BROKERS.map((broker) =>
  scenario({
    name: "network-faults",
    variant: broker,
    claim:
      "Through an outage, a reset, silence and latency on either link, the ordered relay loses and reorders nothing.",
    config: orderedRelay(broker),
    // How many attempts fit into a fault depends on the clock, so no order of steps can be promised.
    mode: "free",
    actions: [...midBatch("postgres"), ...midBatch(broker), drain()],
    expect: {
      distinct: 160,
      facts: (history) => {
        const repeats = repeatsOf(history);
        const tied = repeats.filter(({ fault }) => fault !== undefined).length;
        return [
          fact(
            "the faults caused repeats, and each is tied to one",
            tied > 0 && tied === repeats.length,
            `${tied} of ${repeats.length}`,
          ),
        ];
      },
    },
  }),
);
