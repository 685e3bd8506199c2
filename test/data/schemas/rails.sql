SET statement_timeout = 0;
SET transaction_timeout = 0;
SELECT pg_catalog.set_config('search_path', '', false);

CREATE TABLE public.outbox_entries (
    id bigint NOT NULL,
    uuid uuid NOT NULL,
    eventable_type character varying NOT NULL,
    eventable_id bigint NOT NULL,
    event_name character varying NOT NULL,
    payload jsonb DEFAULT '{}'::jsonb NOT NULL,
    state character varying NOT NULL,
    created_at timestamp(6) without time zone NOT NULL,
    updated_at timestamp(6) without time zone NOT NULL,
    CONSTRAINT known_state CHECK (((state)::text = ANY ((ARRAY['done'::character varying, 'queued'::character varying])::text[])))
);
CREATE SEQUENCE public.outbox_entries_id_seq START WITH 1 INCREMENT BY 1 NO MINVALUE NO MAXVALUE CACHE 1;
CREATE TABLE public.schema_migrations (version character varying NOT NULL);
ALTER TABLE ONLY public.outbox_entries ALTER COLUMN id SET DEFAULT nextval('public.outbox_entries_id_seq'::regclass);
ALTER TABLE ONLY public.outbox_entries ADD CONSTRAINT outbox_entries_pkey PRIMARY KEY (id);

SET search_path TO "$user", public;
INSERT INTO "schema_migrations" (version) VALUES ('20240101000000');
