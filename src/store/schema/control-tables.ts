import type { SchemaDialect } from './dialect.ts';

/** What the crawl is told to do. Every time in the schema is in milliseconds since the epoch. */
export const controlTables = (d: SchemaDialect): string => `
-- One row. Workers read it with each heartbeat.
CREATE TABLE crawl (
  id TEXT NOT NULL,
  format INTEGER NOT NULL,
  stored_settings TEXT NOT NULL DEFAULT '{}',
  revision BIGINT NOT NULL DEFAULT 0,    -- goes up when settings, blocks or host delays change
  paused INTEGER NOT NULL DEFAULT 0,
  cycle BIGINT,                          -- the latest cycle that was opened
  is_accepting INTEGER NOT NULL DEFAULT 0 -- 0 while that cycle is being prepared, and once it is closed
);
${d.identifyByAllColumns('crawl')}

CREATE TABLE cycles (
  id ${d.serial},
  label TEXT NOT NULL UNIQUE,
  mode TEXT NOT NULL,                    -- seeds, all or due
  takes_seeds INTEGER NOT NULL DEFAULT 0, -- 1 when it starts from every known seed
  takes_sitemaps INTEGER NOT NULL DEFAULT 0, -- 1 when it reads every known sitemap, due or not
  status TEXT NOT NULL,                  -- queued, running, completed or failed
  reason TEXT,
  settings TEXT,                         -- JSON: those that hold for this cycle only
  created_at BIGINT NOT NULL,
  started_at BIGINT,
  ended_at BIGINT,
  time_limit_ms BIGINT,                  -- the setting that gave deadline_at
  deadline_at BIGINT
);

CREATE TABLE scopes (
  site ${d.name} NOT NULL,
  port INTEGER NOT NULL,
  folder ${d.name} NOT NULL,
  domain ${d.name} NOT NULL,
  seeded INTEGER NOT NULL,               -- 0 when only a seed's redirect brought it in
  PRIMARY KEY (site, port, folder)
) ${d.clustered};
CREATE INDEX scopes_by_domain ON scopes (domain);

-- Skipped URLs of this host, or of every host (*), are to be filtered again.
CREATE TABLE rejudge (host ${d.name} PRIMARY KEY, asked_at BIGINT NOT NULL) ${d.clustered};

CREATE TABLE blocks (pattern TEXT PRIMARY KEY, reason TEXT, created_at BIGINT NOT NULL);
-- Bodies that a purge has dropped, until their bytes are destroyed.
CREATE TABLE purged_bodies (hash ${d.hash} PRIMARY KEY, file ${d.name} NOT NULL);
CREATE TABLE host_delays (host ${d.name} PRIMARY KEY, delay_ms BIGINT NOT NULL);
`;
