# The harness and its four services in one image, for a CI job that has no Node project. See docs/services.md.
FROM golang:1-bookworm AS go

FROM node:20-bookworm-slim AS base
# The harness starts servers of its own, so Debian's must not make a cluster.
RUN mkdir -p /etc/postgresql-common/createcluster.d \
  && echo "create_main_cluster = false" > /etc/postgresql-common/createcluster.d/none.conf \
  && apt-get update \
  && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
    ca-certificates git iproute2 openjdk-17-jre-headless postgresql python3 python3-venv rabbitmq-server \
  && rm -rf /var/lib/apt/lists/*
ENV OUTBOX_CRASHTEST_PROVIDER=local OUTBOX_CRASHTEST_CACHE=/opt/outbox-crashtest/cache

FROM base AS build
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends maven
COPY --from=go /usr/local/go /usr/local/go
ENV PATH=/usr/local/go/bin:$PATH
WORKDIR /source
COPY . .
RUN npm ci && npm install --global --prefix /opt/outbox-crashtest "./$(npm pack --silent --ignore-scripts)"
# One scenario puts Kafka and Toxiproxy into the cache, and shows that the services run.
RUN /opt/outbox-crashtest/bin/outbox-crashtest run rollback --out /tmp/reports && chmod -R a+rX /opt/outbox-crashtest

FROM base
COPY --from=build /opt/outbox-crashtest /opt/outbox-crashtest
ENV PATH=/opt/outbox-crashtest/bin:$PATH
WORKDIR /project
CMD ["outbox-crashtest", "check"]
