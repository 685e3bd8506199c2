#!/bin/bash
# The class that turns variables into properties and formats the storage is the official image's own: it ships in
# Kafka's jar. It refuses storage that is formatted already, as it is at a restart.
set -eu
java="java $KAFKA_HEAP_OPTS $KAFKA_JVM_PERFORMANCE_OPTS -cp /opt/kafka/libs/*"
set -f
if [ ! -e /tmp/config/server.properties ]; then
  mkdir /tmp/config /tmp/none
  $java kafka.docker.KafkaDockerWrapper setup -D /tmp/none -M /tmp/none -F /tmp/config
fi
exec $java -Dorg.slf4j.simpleLogger.defaultLogLevel="$KAFKA_LOG4J_ROOT_LOGLEVEL" kafka.Kafka /tmp/config/server.properties
