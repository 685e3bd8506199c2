import { property, randomScripts } from "../harness/index.js";
import { BROKERS, orderedRelay } from "./lib/relays.js";

export default BROKERS.map((broker) =>
  property({
    name: "random-faults",
    variant: broker,
    claim: "One to three ordered relays keep every guarantee through random workloads, faults and schedules.",
    config: orderedRelay(broker),
    cases: 10,
    scripts: randomScripts({ relays: 3, brokers: [broker] }),
  }),
);
