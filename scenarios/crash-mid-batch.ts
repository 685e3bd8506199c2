import { after, drain, fact, kill, repeatsOf, restart, runUntil, scenario, stage } from "../harness/index.js";
import { BROKERS, PATIENT, pollingRelay } from "./lib/relays.js";

export default BROKERS.map((broker) =>
  scenario({
    name: "crash-mid-batch",
    variant: broker,
    claim: "A relay killed halfway through a batch of 100 repeats that half and loses nothing.",
    config: pollingRelay(broker),
    env: PATIENT,
    actions: [
      stage({ events: 250, aggregates: 25 }),
      runUntil("a", after({ ack: 50 })),
      kill("a"),
      restart("a"),
      drain(),
    ],
    expect: {
      sends: 300,
      distinct: 250,
      facts: (history) => {
        const tied = repeatsOf(history).filter(({ fault = -1 }) => history.faults[fault]?.action.do === "kill");
        return [fact("50 repeats are tied to the kill", tied.length === 50, tied.length)];
      },
    },
  }),
);
