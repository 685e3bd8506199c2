import type { Guarantee } from "./guarantees.js";
import type { Kind } from "./kinds.js";
import type { Violation } from "./results.js";

const BY_KIND: Record<Kind, string> = {
  "marks-early": "Mark or delete an event only after the broker's ack for it has come back.",
  "ignores-refusal": "Check the outcome of every publish, and leave an event unmarked when it is a nack or an error.",
  "ignores-unroutable": "Publish with the mandatory flag, and treat a returned message as a failed publish.",
  "not-durable": "On RabbitMQ, publish persistent messages to durable queues. On Kafka, use acks=all.",
  "skips-late-commit":
    "Ids are not committed in order. Select unmarked rows in place of ids above a cursor, or read only transactions older than pg_snapshot_xmin.",
  "confirms-early": "Confirm a replication position only once every event before it has been acked.",
  "resumes-mid-transaction":
    "Record a position only at the end of a transaction, or resume within it and accept the repeats.",
  "loses-position": "Keep the slot or offset across restarts, and resume from exactly there.",
  "spends-retries":
    "Retry for as long as the broker is away. Count attempts only against errors that are the event's own.",
  "orphans-claim":
    "Claim with a row lock, or give each claim an expiry. If claims do expire, state that in timers.leaseMs or give timers.ageSql.",
  "notify-only": "Poll on a timer as well, and once after every LISTEN: notifications sent meanwhile are gone.",
  "publishes-in-transaction": "Only write the outbox row in the transaction. Publish what has been committed.",
  "retry-overtaken": "After a failed publish, hold back that aggregate's later events until it has been acked.",
  "splits-aggregate":
    "Claim whole aggregates, or only an aggregate's oldest unpublished event. If you do not need order, promise `order: none`.",
  "stale-leader":
    "Fence every mark with the lease, and publish an aggregate's next event only after its predecessor's ack.",
  "wrong-key": "Sort by a sequence, not by a time or a UUID, and use the aggregate as the Kafka key.",
  "reuses-sequence": "Replace an idempotent producer after any failed send, or use one that is not idempotent.",
  "resends-for-ever": "Make sure that each acked event is marked, and that the claim leaves marked events out.",
  "unstable-id": "Store the message id with the event, and send that one on every attempt.",
  "poison-blocks": "Set a failing event's aggregate aside, and go on with the others.",
  "no-deadline": "Give every wait a deadline, and replace the connection when one passes.",
  "never-recovers":
    "After an error, drop the connection and make a new one, or exit so that the supervisor restarts the relay.",
  "alters-payload":
    "Pass the payload through as text or bytes. Parsing it can round large integers and change encodings.",
  "miscredits-ack": "Record progress only up to the first event that has not been acked.",
  "waits-on-gap":
    "A rollback leaves an id unused for good. Wait on a gap only while an older transaction is still running.",
  "instances-repeat": "Lock the rows that an instance claims (FOR UPDATE SKIP LOCKED) until it has marked them.",
  "deletes-unsent": "Prune only rows that are marked as published, never by age alone.",
};

const BY_CAUSE: Record<string, string> = {
  "no-deadline-on-postgres":
    "Give each query a deadline on the client, and replace the connection when it passes: query_timeout in node-postgres " +
    "(`extra` in TypeORM, which reuses that connection unless you exit), socketTimeout in pgjdbc, a context with a timeout in pgx, command_timeout in asyncpg and Npgsql. " +
    "statement_timeout does not help, since the server's error cannot arrive. Set idle_in_transaction_session_timeout too.",
  "no-deadline-on-the-server":
    "Set idle_in_transaction_session_timeout for row locks, idle_session_timeout for session locks, or wal_sender_timeout for a slot.",
  "no-deadline-on-kafka":
    "Give each produce a deadline: requestTimeout with enforceRequestTimeout in kafkajs, request.timeout.ms in the Java " +
    "client, socket.timeout.ms in librdkafka, RequestTimeoutOverhead in franz-go.",
  "no-deadline-on-rabbitmq":
    "Give each confirm a deadline and turn heartbeats on: ?heartbeat=10 in amqplib's URL, heartbeat in pika, " +
    "waitForConfirmsOrDie(timeout) in the Java client, WaitContext in amqp091-go. Reconnect when either runs out.",
  "asks-for-no-ack": "Turn on publisher confirms, and mark an event only once it has been confirmed.",
  "never-published":
    "Store every event in the application's transaction, and have something retry each one that is not marked, also after a restart.",
  "commits-without-publishing": "Write the event to an outbox in the same transaction, and have a relay publish it.",
};

const BY_GUARANTEE: Partial<Record<Guarantee, string>> = {
  "effects-once":
    "Record the event's id in the same transaction as its effect, and acknowledge only after that has committed.",
};

/** The usual cure for what the evidence looks like. */
export function remedyFor({ cause, kind, guarantee }: Violation): string {
  return (
    BY_CAUSE[cause] ??
    (kind && BY_KIND[kind]) ??
    BY_GUARANTEE[guarantee] ??
    "Follow the event through the diagram of this run."
  );
}
