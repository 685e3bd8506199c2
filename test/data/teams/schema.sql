CREATE TABLE outbox (
  id bigserial PRIMARY KEY,
  topic text NOT NULL,
  key text NOT NULL,
  body text NOT NULL,
  sent boolean NOT NULL DEFAULT false,
  dead boolean NOT NULL DEFAULT false
);
