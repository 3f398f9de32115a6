import type { SchemaDialect } from './dialect.ts';

/** What opens cycles by the clock. */
export const scheduleTables = (d: SchemaDialect): string => `
CREATE TABLE schedules (
  name ${d.name} PRIMARY KEY,
  cron TEXT NOT NULL,
  time_zone TEXT NOT NULL,
  task TEXT NOT NULL,                    -- JSON: what a run does
  settings TEXT NOT NULL,                -- JSON: those that hold for its cycles
  next_at BIGINT,                        -- NULL when the pattern has no time left
  fired_at BIGINT,
  last_cycle TEXT,                       -- the label from its last run
  last_error TEXT
);

-- A scheduled run whose work is not done: its cycle waits, or lacks seeds, or its archiving has not ended.
CREATE TABLE firings (
  id ${d.name} PRIMARY KEY,
  schedule ${d.name} NOT NULL,
  cycle BIGINT,                          -- NULL for archiving
  task TEXT NOT NULL,                    -- JSON, with the date filled in
  fired_at BIGINT NOT NULL,
  owner TEXT,
  free_at BIGINT NOT NULL DEFAULT 0,     -- when its owner's lease ends, or else when to try again
  failing_since BIGINT
);

CREATE INDEX urls_sitemaps ON urls (host, key) WHERE kind = 'sitemap' OR reason = 'sitemap';
`;
