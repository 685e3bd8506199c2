import type { Broker } from "../../harness/index.js";

export const BROKERS: Broker[] = ["kafka", "rabbitmq"];

export const pollingRelay = (broker: Broker): string => `../fixtures/relays/polling/${broker}.yaml`;
export const orderedRelay = (broker: Broker): string => `../fixtures/relays/ordered/${broker}.yaml`;

/** In lock-step a relay may wait long for its turn on a busy machine, and its own deadlines must not decide the run. */
export const PATIENT = { TIMEOUT_MS: "60000", OUTBOX_POLL_MS: "5" };

/** For a subject that has no way to recover, so that a longer wait would show nothing more. */
export const NO_RECOVERY = { recoveryMs: 1000, silenceMs: 0 };
