export const KAFKA_VERSION = "4.3.1";
export const CLUSTER_ID = "b3V0Ym94LWNyYXNodGVzdA";

/** A broker lives for minutes on few cores, so starting fast matters more than its top speed. */
export const JVM_FLAGS = [
  "-XX:TieredStopAtLevel=1",
  "-XX:+UseSerialGC",
  "-XX:-UsePerfData",
  "-XX:+ExitOnOutOfMemoryError",
  "-Djava.awt.headless=true",
  "-Djava.net.preferIPv4Stack=true",
];
export const HEAP_FLAGS = ["-Xms256m", "-Xmx768m"];

/** The properties of every node, for both providers. */
export const COMMON_PROPERTIES = {
  "auto.create.topics.enable": "false",

  "group.initial.rebalance.delay.ms": 0,
  "group.min.session.timeout.ms": 100,
  // With group.protocol=consumer the broker picks the session, and a killed member keeps its partitions that long.
  "group.consumer.session.timeout.ms": 3000,
  "group.consumer.min.session.timeout.ms": 100,
  "group.consumer.heartbeat.interval.ms": 200,
  "group.consumer.min.heartbeat.interval.ms": 10,
  "group.consumer.assignment.interval.ms": 0,
  "offsets.topic.num.partitions": 1,
  "offsets.topic.replication.factor": 1,
  "transaction.state.log.num.partitions": 1,
  "transaction.state.log.replication.factor": 1,
  "transaction.state.log.min.isr": 1,
  "transaction.abort.timed.out.transaction.cleanup.interval.ms": 250,

  // Runs make and delete thousands of topics.
  "log.initial.task.delay.ms": 100,
  "log.segment.delete.delay.ms": 500,
  "log.index.size.max.bytes": 1 << 18,
  "log.cleaner.dedupe.buffer.size": 1 << 21,
  // A relay may stamp its messages with any time, and none may expire before it is read back.
  "log.retention.ms": -1,

  "num.network.threads": 2,
  "num.io.threads": 4,
  "background.threads": 2,
  // The only voter need not wait for rivals before it elects itself.
  "controller.quorum.election.timeout.ms": 100,
  "broker.heartbeat.interval.ms": 200,
  // A revived broker waits this long for its old session to end. A live one is fenced if it stalls this long.
  "broker.session.timeout.ms": 3000,
};

/** What differs in a cluster. Each sink's topic also asks for this many replicas. */
export const CLUSTER_PROPERTIES = {
  "default.replication.factor": 3,
  "min.insync.replicas": 2,
  "offsets.topic.replication.factor": 3,
  "transaction.state.log.replication.factor": 3,
  "transaction.state.log.min.isr": 2,
  // Leadership moves only when a run moves it.
  "auto.leader.rebalance.enable": "false",
  "replica.fetch.backoff.ms": 100,
};
