CREATE EXTENSION IF NOT EXISTS "uuid-ossp";
CREATE TYPE "public"."outbox_message_status_enum" AS ENUM('SENT', 'PENDING', 'FAILED');
CREATE TABLE "order" ("id" uuid NOT NULL DEFAULT uuid_generate_v4(), "reference" character varying(20) NOT NULL, "total" numeric(10,2) NOT NULL, CONSTRAINT "UQ_1" UNIQUE ("reference"), CONSTRAINT "PK_1" PRIMARY KEY ("id"));
CREATE TABLE "outbox_message" ("id" uuid NOT NULL DEFAULT uuid_generate_v4(), "orderId" uuid NOT NULL, "eventType" character varying NOT NULL, "payload" jsonb NOT NULL, "status" "public"."outbox_message_status_enum" NOT NULL, "createdAt" TIMESTAMP NOT NULL DEFAULT now(), "sentAt" TIMESTAMP, CONSTRAINT "PK_2" PRIMARY KEY ("id"));
ALTER TABLE "outbox_message" ADD CONSTRAINT "FK_1" FOREIGN KEY ("orderId") REFERENCES "order"("id") ON DELETE NO ACTION ON UPDATE NO ACTION;
