import type { SchemaDialect } from '../dialect.ts';

/** What is known, and what was fetched. */
export const urlTables = (d: SchemaDialect): string => `
CREATE TABLE urls (
  host ${d.name} NOT NULL,
  key ${d.name} NOT NULL,
  url TEXT NOT NULL,
  kind TEXT NOT NULL,
  depth INTEGER NOT NULL,
  found_on TEXT,
  seed INTEGER NOT NULL DEFAULT 0,
  flags INTEGER NOT NULL DEFAULT 0,
  weight DOUBLE PRECISION NOT NULL DEFAULT 1,  -- the priority of the seed that led here
  rank INTEGER NOT NULL DEFAULT 0,
  place BIGINT,                          -- its position in its host's queue; NULL when it is not in it
  chain TEXT,                            -- the redirects that led here
  lastmod BIGINT,
  sitemap_priority DOUBLE PRECISION,
  strikes INTEGER NOT NULL DEFAULT 0,    -- tries during which a worker died
  -- The latest visit.
  cycle BIGINT NOT NULL,
  outcome TEXT NOT NULL,
  reason TEXT,
  detail TEXT,                           -- the rule that decided, in words
  status INTEGER,
  attempts INTEGER NOT NULL DEFAULT 0,
  fetched_at BIGINT,
  redirect_to TEXT,
  misses INTEGER NOT NULL DEFAULT 0,     -- cycles in a row with a 404
  revisit_state TEXT,
  next_visit_at BIGINT,
  -- The current version. There is one exactly when content_hash is not NULL.
  version INTEGER NOT NULL DEFAULT 0,
  content_hash ${d.name},
  text_hash TEXT,
  changed_at BIGINT,
  content_type TEXT,
  charset TEXT,
  size BIGINT,
  title TEXT,
  description TEXT,
  language TEXT,
  canonical TEXT,
  duplicate_of TEXT,
  duplicate_key ${d.name},               -- the key of that URL
  data TEXT,
  etag TEXT,
  last_modified TEXT,
  UNIQUE (host, key)
) ${d.partitionedByHost('urls')};
CREATE INDEX queue ON urls (host, place) WHERE place IS NOT NULL;
CREATE INDEX urls_due ON urls (next_visit_at) WHERE next_visit_at IS NOT NULL;
CREATE INDEX urls_dead ON urls (host, key) WHERE outcome = 'dead';
CREATE INDEX urls_duplicates ON urls (duplicate_key) WHERE duplicate_key IS NOT NULL;

-- What became of a URL in each cycle before its latest. A trigger fills it.
CREATE TABLE past_outcomes (
  cycle BIGINT NOT NULL,
  host ${d.name} NOT NULL,
  key ${d.name} NOT NULL,
  outcome TEXT NOT NULL,
  reason TEXT,
  status INTEGER,
  attempts INTEGER NOT NULL,
  fetched_at BIGINT,
  redirect_to TEXT,
  version INTEGER,                       -- NULL when it had no content
  PRIMARY KEY (cycle, host, key)
) ${d.clustered};

-- Versions that are no longer current.
CREATE TABLE versions (
  host ${d.name} NOT NULL,
  key ${d.name} NOT NULL,
  version INTEGER NOT NULL,
  content_hash ${d.name} NOT NULL,
  changed_at BIGINT NOT NULL,
  ended_at BIGINT NOT NULL,
  ended_by TEXT NOT NULL,                -- changed or removed
  content_type TEXT,
  charset TEXT,
  size BIGINT,
  title TEXT,
  description TEXT,
  language TEXT,
  canonical TEXT,
  data TEXT,
  PRIMARY KEY (host, key, version)
);
CREATE INDEX versions_by_content ON versions (content_hash, ended_at);
CREATE INDEX versions_by_end ON versions (ended_at);

CREATE TABLE contents (
  id ${d.serial},
  hash ${d.name} NOT NULL UNIQUE,
  host ${d.name},                        -- with key, the original; NULL when no current version uses it
  key ${d.name},
  file ${d.name} NOT NULL,
  start BIGINT NOT NULL,
  length BIGINT NOT NULL,
  sketch ${d.bytes}
);
CREATE INDEX contents_by_file ON contents (file);
CREATE INDEX contents_not_current ON contents (id) WHERE key IS NULL;

CREATE TABLE near_keys (key ${d.isPostgres ? 'BIGINT' : 'INTEGER'} PRIMARY KEY, content BIGINT NOT NULL);

CREATE TABLE files (
  name ${d.name} PRIMARY KEY,
  owner ${d.name} NOT NULL,
  length BIGINT NOT NULL,                -- committed bytes
  tier TEXT,                             -- where it was archived to; NULL in the crawl's own blob store
  storage_class TEXT,
  emptied_at BIGINT                      -- since when no body is in it; it is deleted after a grace period
);

-- Every request, robots.txt included.
CREATE TABLE attempts (
  host ${d.name} NOT NULL,
  key ${d.name},                         -- NULL for robots.txt
  url TEXT NOT NULL,
  cycle BIGINT NOT NULL,
  worker TEXT NOT NULL,
  started_at BIGINT NOT NULL,
  duration_ms INTEGER NOT NULL,
  sent INTEGER NOT NULL,                 -- 0 when nothing reached the site
  status INTEGER,
  error TEXT,
  bytes BIGINT NOT NULL
) ${d.partitionedByHost('attempts')};
CREATE INDEX attempts_by_host ON attempts (host, started_at);
`;
