-- CreateTable
CREATE TABLE "Event" (
    "id" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    "at" REAL NOT NULL,
    "type" TEXT NOT NULL,
    "severity" INTEGER NOT NULL,
    "app" TEXT,
    "service" TEXT,
    "partition" TEXT,
    "node" TEXT,
    "message" TEXT NOT NULL,
    "spanEnd" REAL,
    "json" TEXT NOT NULL
);

-- CreateTable
CREATE TABLE "MetricsFrame" (
    "id" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    "at" REAL NOT NULL,
    "stepMs" INTEGER NOT NULL,
    "json" TEXT NOT NULL
);

-- CreateTable
CREATE TABLE "AuditEntry" (
    "id" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    "at" REAL NOT NULL,
    "tokenId" TEXT NOT NULL,
    "tokenLabel" TEXT NOT NULL,
    "via" TEXT NOT NULL,
    "address" TEXT NOT NULL,
    "action" TEXT NOT NULL,
    "target" TEXT NOT NULL,
    "detail" TEXT NOT NULL,
    "outcome" TEXT NOT NULL,
    "error" TEXT
);

-- CreateTable
CREATE TABLE "SignIn" (
    "hash" TEXT NOT NULL PRIMARY KEY,
    "tokenId" TEXT NOT NULL,
    "sealedToken" TEXT NOT NULL,
    "expiresAt" REAL NOT NULL
);

-- CreateIndex
CREATE INDEX "Event_at_idx" ON "Event"("at");

-- CreateIndex
CREATE INDEX "Event_spanEnd_idx" ON "Event"("spanEnd");

-- CreateIndex
CREATE INDEX "Event_partition_idx" ON "Event"("partition");

-- CreateIndex
CREATE INDEX "Event_type_idx" ON "Event"("type");

-- CreateIndex
CREATE INDEX "MetricsFrame_at_idx" ON "MetricsFrame"("at");

-- CreateIndex
CREATE INDEX "MetricsFrame_stepMs_at_idx" ON "MetricsFrame"("stepMs", "at");

-- CreateIndex
CREATE INDEX "AuditEntry_at_idx" ON "AuditEntry"("at");
