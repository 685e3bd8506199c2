import type { Advice } from "../advice.js";

const ALL_ACKS = {
  text: "Publish with acks=all, and mark an event only once Kafka has answered.",
  clients: {
    node: "acks: -1 in kafkajs",
    python: "acks=all in confluent-kafka (librdkafka)",
    go: "RequiredAcks(AllISRAcks()) in franz-go",
  },
};

export const kafkaAdvice: Advice = {
  remedies: {
    "not-durable": ALL_ACKS,
    "weak-acks": ALL_ACKS,
    "lost-with-the-leader": ALL_ACKS,
    "asks-for-no-ack": ALL_ACKS,
    "ignores-refusal": {
      text: "Check the outcome of every produce, and leave an event unmarked when it is an error.",
      clients: { python: "the error given to on_delivery in confluent-kafka (librdkafka), since flush() raises none" },
    },
    "marks-early": {
      text: "Mark or delete an event only after Kafka's ack for it has come back.",
      clients: { python: "on_delivery in confluent-kafka (librdkafka), since produce() only queues the message" },
    },
    "split-over-partitions": { text: "Use the aggregate as the message's key, so that its events share a partition." },
    "no-deadline-on-kafka": {
      text: "Give each produce a deadline.",
      clients: {
        node: "requestTimeout with enforceRequestTimeout in kafkajs",
        jvm: "request.timeout.ms in the Java client",
        python: "socket.timeout.ms and message.timeout.ms in confluent-kafka (librdkafka), and a timeout for flush()",
        dotnet: "SocketTimeoutMs in Confluent.Kafka",
        go: "RequestTimeoutOverhead in franz-go",
      },
    },
  },
  ackedButAbsent: {
    kind: "reuses-sequence",
    story: "Kafka acked it but did not store it, as it does when a producer uses a sequence number twice.",
  },
  weakAcks: {
    leader: "acks=1",
    none: "acks=0",
    risk: "it is lost if the partition's leader fails before its replicas have it",
  },
  sequences: true,
  sharesNames: true,
  largestBytes: 1_048_588,
};
