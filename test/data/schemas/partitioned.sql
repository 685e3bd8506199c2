CREATE DOMAIN document AS jsonb;
CREATE TABLE domain_events (
  id bigint NOT NULL,
  event_id uuid NOT NULL,
  stream_id varchar(20) NOT NULL,
  stream_version bigint NOT NULL,
  schema_version smallint NOT NULL,
  transaction_id xid8 NOT NULL,
  content document NOT NULL,
  occurred_at timestamptz NOT NULL,
  published_at timestamptz,
  PRIMARY KEY (id, occurred_at)
) PARTITION BY RANGE (occurred_at);
CREATE TABLE domain_events_rest PARTITION OF domain_events DEFAULT;
CREATE TABLE inbox_messages (message_id uuid PRIMARY KEY, payload jsonb NOT NULL);
