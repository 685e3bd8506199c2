--
-- PostgreSQL database dump
--

\restrict eHWBb6fLIbW3xgG0BIxTsbYhVM9HXkWJ0GfCUmf3GVJqguaEoyPaOBBjUWiQAFC

-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

DROP PUBLICATION outbox;
ALTER TABLE ONLY shop.outbox DROP CONSTRAINT outbox_tenant_id_fkey;
DROP TRIGGER wake ON shop.outbox;
DROP RULE kept ON shop.tenants;
ALTER TABLE ONLY shop.tenants DROP CONSTRAINT tenants_pkey;
ALTER TABLE ONLY shop.outbox DROP CONSTRAINT outbox_pkey;
ALTER TABLE ONLY shop.outbox DROP CONSTRAINT outbox_event_id_key;
ALTER TABLE shop.outbox ALTER COLUMN id DROP DEFAULT;
DROP TABLE shop.tenants;
DROP SEQUENCE shop.outbox_id_seq;
DROP FUNCTION shop.wake();
DROP FUNCTION shop.backlog();
DROP TABLE shop.outbox;
DROP TYPE shop.outbox_status;
DROP SCHEMA shop;
--
-- Name: shop; Type: SCHEMA; Schema: -; Owner: shop_owner
--

CREATE SCHEMA shop;


ALTER SCHEMA shop OWNER TO shop_owner;

--
-- Name: outbox_status; Type: TYPE; Schema: shop; Owner: admin
--

CREATE TYPE shop.outbox_status AS ENUM (
    'sent',
    'pending'
);


ALTER TYPE shop.outbox_status OWNER TO admin;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: outbox; Type: TABLE; Schema: shop; Owner: shop_owner
--

CREATE TABLE shop.outbox (
    id bigint NOT NULL,
    event_id uuid NOT NULL,
    aggregate_id text NOT NULL,
    tenant_id integer DEFAULT 1 NOT NULL,
    topic text NOT NULL,
    status shop.outbox_status NOT NULL,
    payload jsonb NOT NULL
);


ALTER TABLE shop.outbox OWNER TO shop_owner;

--
-- Name: TABLE outbox; Type: COMMENT; Schema: shop; Owner: shop_owner
--

COMMENT ON TABLE shop.outbox IS 'It''s the outbox; mind the order';


--
-- Name: backlog(); Type: FUNCTION; Schema: shop; Owner: admin
--

CREATE FUNCTION shop.backlog() RETURNS bigint
    LANGUAGE sql
    BEGIN ATOMIC
 SELECT count(
         CASE
             WHEN (outbox.status = 'pending'::shop.outbox_status) THEN 1
             ELSE NULL::integer
         END) AS count
    FROM shop.outbox;
END;


ALTER FUNCTION shop.backlog() OWNER TO admin;

--
-- Name: wake(); Type: FUNCTION; Schema: shop; Owner: admin
--

CREATE FUNCTION shop.wake() RETURNS trigger
    LANGUAGE plpgsql
    AS $_$ BEGIN PERFORM pg_notify('outbox', $$;$$); RETURN NULL; END $_$;


ALTER FUNCTION shop.wake() OWNER TO admin;

--
-- Name: outbox_id_seq; Type: SEQUENCE; Schema: shop; Owner: shop_owner
--

CREATE SEQUENCE shop.outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER TABLE shop.outbox_id_seq OWNER TO shop_owner;

--
-- Name: outbox_id_seq; Type: SEQUENCE OWNED BY; Schema: shop; Owner: shop_owner
--

ALTER SEQUENCE shop.outbox_id_seq OWNED BY shop.outbox.id;


--
-- Name: tenants; Type: TABLE; Schema: shop; Owner: shop_owner
--

CREATE TABLE shop.tenants (
    id integer NOT NULL,
    name text
);


ALTER TABLE shop.tenants OWNER TO shop_owner;

--
-- Name: outbox id; Type: DEFAULT; Schema: shop; Owner: shop_owner
--

ALTER TABLE ONLY shop.outbox ALTER COLUMN id SET DEFAULT nextval('shop.outbox_id_seq'::regclass);


--
-- Data for Name: outbox; Type: TABLE DATA; Schema: shop; Owner: shop_owner
--

COPY shop.outbox (id, event_id, aggregate_id, tenant_id, topic, status, payload) FROM stdin;
\.


--
-- Data for Name: tenants; Type: TABLE DATA; Schema: shop; Owner: shop_owner
--

COPY shop.tenants (id, name) FROM stdin;
1	café; it's\n\\.
2	\N
\.


--
-- Name: outbox_id_seq; Type: SEQUENCE SET; Schema: shop; Owner: shop_owner
--

SELECT pg_catalog.setval('shop.outbox_id_seq', 1, false);


--
-- Name: outbox outbox_event_id_key; Type: CONSTRAINT; Schema: shop; Owner: shop_owner
--

ALTER TABLE ONLY shop.outbox
    ADD CONSTRAINT outbox_event_id_key UNIQUE (event_id);


--
-- Name: outbox outbox_pkey; Type: CONSTRAINT; Schema: shop; Owner: shop_owner
--

ALTER TABLE ONLY shop.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (id);


--
-- Name: tenants tenants_pkey; Type: CONSTRAINT; Schema: shop; Owner: shop_owner
--

ALTER TABLE ONLY shop.tenants
    ADD CONSTRAINT tenants_pkey PRIMARY KEY (id);


--
-- Name: tenants kept; Type: RULE; Schema: shop; Owner: shop_owner
--

CREATE RULE kept AS
    ON DELETE TO shop.tenants DO INSTEAD (
 NOTIFY a;

 NOTIFY b;
);


--
-- Name: outbox wake; Type: TRIGGER; Schema: shop; Owner: shop_owner
--

CREATE TRIGGER wake AFTER INSERT ON shop.outbox FOR EACH STATEMENT EXECUTE FUNCTION shop.wake();


--
-- Name: outbox outbox_tenant_id_fkey; Type: FK CONSTRAINT; Schema: shop; Owner: shop_owner
--

ALTER TABLE ONLY shop.outbox
    ADD CONSTRAINT outbox_tenant_id_fkey FOREIGN KEY (tenant_id) REFERENCES shop.tenants(id);


--
-- Name: outbox; Type: PUBLICATION; Schema: -; Owner: admin
--

CREATE PUBLICATION outbox WITH (publish = 'insert, update, delete, truncate');


ALTER PUBLICATION outbox OWNER TO admin;

--
-- Name: outbox outbox; Type: PUBLICATION TABLE; Schema: shop; Owner: admin
--

ALTER PUBLICATION outbox ADD TABLE ONLY shop.outbox;


--
-- Name: TABLE outbox; Type: ACL; Schema: shop; Owner: shop_owner
--

GRANT SELECT,UPDATE ON TABLE shop.outbox TO "Relay User";


--
-- Name: DEFAULT PRIVILEGES FOR TABLES; Type: DEFAULT ACL; Schema: -; Owner: shop_owner
--

ALTER DEFAULT PRIVILEGES FOR ROLE shop_owner GRANT SELECT ON TABLES  TO reporting;


--
-- PostgreSQL database dump complete
--

\unrestrict eHWBb6fLIbW3xgG0BIxTsbYhVM9HXkWJ0GfCUmf3GVJqguaEoyPaOBBjUWiQAFC

