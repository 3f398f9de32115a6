import type { SchemaDialect } from './dialect.ts';

/** Who works on what. A `host` here is the unit of politeness: a host name, or a domain with --polite-by domain. */
export const frontierTables = (d: SchemaDialect): string => `
CREATE TABLE workers (
  id ${d.name} PRIMARY KEY,
  name TEXT NOT NULL,                    -- the machine's host name
  machine TEXT NOT NULL,                 -- equal for processes that can see each other's ids
  pid INTEGER NOT NULL,
  process_start TEXT,
  concurrency INTEGER NOT NULL,
  started_at BIGINT NOT NULL,
  expires_at BIGINT NOT NULL,
  batch BIGINT NOT NULL DEFAULT 0,       -- its last commit
  hosts INTEGER NOT NULL DEFAULT 0,
  fetched BIGINT NOT NULL DEFAULT 0,
  rate DOUBLE PRECISION NOT NULL DEFAULT 0
);

-- Workers that were taken over, whose files may still end in uncommitted bytes.
CREATE TABLE revoked_workers (id ${d.name} PRIMARY KEY);

CREATE TABLE hosts (
  host ${d.name} PRIMARY KEY,
  owner ${d.name},
  due_at BIGINT,                         -- when to claim it; NULL while it is leased or has nothing to do
  not_before BIGINT NOT NULL DEFAULT 0,  -- its next allowed request
  delay_ms BIGINT NOT NULL DEFAULT 0,    -- the delay in force
  deferred TEXT,                         -- the reason, if some of its URLs are deferred
  detail TEXT,
  retry_at BIGINT,                       -- when to take those up again
  crashes INTEGER NOT NULL DEFAULT 0,
  ordinal INTEGER NOT NULL DEFAULT 0,    -- it was the nth host discovered under its domain
  cycle BIGINT,                          -- the cycle that the next four count
  fetched BIGINT NOT NULL DEFAULT 0,
  shells BIGINT NOT NULL DEFAULT 0,      -- pages that need JavaScript
  rejected BIGINT NOT NULL DEFAULT 0,    -- its links that a rule rejected and that got a row
  unrecorded BIGINT NOT NULL DEFAULT 0,  -- those past the cap
  state TEXT                             -- JSON that only its lease owner reads
);
CREATE INDEX hosts_due ON hosts (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX hosts_held ON hosts (owner) WHERE owner IS NOT NULL;
CREATE INDEX hosts_deferred ON hosts (retry_at) WHERE retry_at IS NOT NULL;
CREATE INDEX hosts_with_shells ON hosts (cycle) WHERE shells > 0;
CREATE INDEX hosts_past_cap ON hosts (cycle) WHERE unrecorded > 0;

CREATE TABLE domains (domain ${d.name} PRIMARY KEY, hosts INTEGER NOT NULL) ${d.clustered};

-- Links and messages for a host from workers that have not leased it. Any row makes the host due.
CREATE TABLE inbox (
  id ${d.serial},
  host ${d.name} NOT NULL,
  cycle BIGINT NOT NULL,
  urgent INTEGER NOT NULL,
  links TEXT,
  message TEXT
);
CREATE INDEX inbox_by_host ON inbox (host, id);
CREATE INDEX inbox_urgent ON inbox (host) WHERE urgent = 1;

CREATE TABLE robots (
  origin ${d.name} PRIMARY KEY,
  host ${d.name} NOT NULL,
  status INTEGER NOT NULL,
  rules TEXT NOT NULL,
  fetched_at BIGINT NOT NULL,
  cycle BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX robots_by_host ON robots (host);

CREATE TABLE traps (host ${d.name} NOT NULL, pattern TEXT NOT NULL, cut_at BIGINT NOT NULL, PRIMARY KEY (host, pattern));

CREATE TABLE budgets (name TEXT PRIMARY KEY, used BIGINT NOT NULL);
CREATE TABLE reservations (budget TEXT NOT NULL, worker TEXT NOT NULL, pages BIGINT NOT NULL, PRIMARY KEY (budget, worker));
`;
