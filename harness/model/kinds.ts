/** The ways in which outbox relays are known to go wrong. A config waives one by its name. */
export const KINDS = {
  "marks-early": "marks before the ack",
  "ignores-refusal": "takes a nack or send error for success",
  "ignores-unroutable": "takes an unroutable message's ack for delivery",
  "not-durable": "is acked but not durable",
  "skips-late-commit": "an id cursor skips a late commit",
  "confirms-early": "confirms its replication position early",
  "resumes-mid-transaction": "its resume filter drops part of a transaction",
  "loses-position": "loses its slot or offset",
  "spends-retries": "an outage spends the retry budget",
  "orphans-claim": "a crash orphans its claim",
  "notify-only": "wakes only on NOTIFY",
  "publishes-in-transaction": "publishes inside the application's transaction",
  "retry-overtaken": "a retried event is overtaken",
  "splits-aggregate": "parallel workers split an aggregate",
  "stale-leader": "a stale leader or lease holder carries on",
  "wrong-key": "wrong sort or partition key",
  "reuses-sequence": "reuses an idempotent producer's sequence",
  "resends-for-ever": "resends for ever",
  "unstable-id": "a new message id for each attempt",
  "poison-blocks": "one poison event blocks all aggregates",
  "no-deadline": "waits with no deadline",
  "never-recovers": "never recovers from an error",
  "alters-payload": "alters the payload on the way",
  "miscredits-ack": "credits an ack to the wrong event",
  "waits-on-gap": "a cursor waits for ever on a gap",
  "instances-repeat": "instances repeat events with no fault",
  "deletes-unsent": "clean-up deletes unsent events",
} as const;

export type Kind = keyof typeof KINDS;

export const KIND_NAMES = Object.keys(KINDS) as Kind[];
