name: orders
setup:
  sql: [schema.sql]
stage:
  sql: |
    INSERT INTO outbox (topic, key, payload)
    VALUES ('orders', ${event.aggregate}, jsonb_build_object('id', ${event.id}))
relay:
  command: [node, relay.mjs]
  env:
    DATABASE_URL: ${postgres.url}
    AMQP_URL: ${rabbitmq.url}
sinks:
  - rabbitmq: { exchange: orders }
