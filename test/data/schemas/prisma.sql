-- CreateTable
CREATE TABLE "OutboxEvent" (
    "id" TEXT NOT NULL,
    "aggregateId" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "topic" TEXT NOT NULL,
    "legacy" TEXT NOT NULL,
    "body" JSONB NOT NULL,
    "tags" TEXT[] NOT NULL,
    "createdAt" TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    "updatedAt" TIMESTAMP(3) NOT NULL,
    "publishedAt" TIMESTAMP(3),

    CONSTRAINT "OutboxEvent_pkey" PRIMARY KEY ("id")
);

-- CreateIndex
CREATE UNIQUE INDEX "OutboxEvent_aggregateId_version_key" ON "OutboxEvent"("aggregateId", "version");

-- AlterTable
ALTER TABLE "OutboxEvent" DROP COLUMN "legacy",
ADD COLUMN     "attempts" INTEGER NOT NULL;
ALTER TABLE "OutboxEvent" RENAME COLUMN "body" TO "data";
