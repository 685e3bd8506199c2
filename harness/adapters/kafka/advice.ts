import type { Advice } from "../advice.js";

const ALL_ACKS = {
  text: "Publish with acks=all, and mark an event only once Kafka has answered.",
  clients: { node: "acks: -1 in kafkajs", go: "RequiredAcks(AllISRAcks()) in franz-go" },
};

export const kafkaAdvice: Advice = {
  remedies: {
    "not-durable": ALL_ACKS,
    "weak-acks": ALL_ACKS,
    "asks-for-no-ack": ALL_ACKS,
    "split-over-partitions": { text: "Use the aggregate as the message's key, so that its events share a partition." },
    "no-deadline-on-kafka": {
      text: "Give each produce a deadline.",
      clients: {
        node: "requestTimeout with enforceRequestTimeout in kafkajs",
        jvm: "request.timeout.ms in the Java client",
        python: "socket.timeout.ms in confluent-kafka",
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
