import { QUEUE_RUN } from '../../core/sql.ts';
import type { SchemaDialect } from './dialect.ts';

/**
 * What is known, and what was fetched. `urls` and `attempts` are the largest tables, so their columns of fixed width
 * come first, the widest leading, which leaves PostgreSQL no gaps to pad.
 */
export const urlTables = (d: SchemaDialect): string => `
-- A URL has a current version exactly when content_hash is not NULL.
CREATE TABLE urls (
  place BIGINT,                          -- its position in its host's queue; NULL when it is not in it
  weight DOUBLE PRECISION,               -- the priority of the seed that led here; NULL for 1
  lastmod BIGINT,
  sitemap_priority DOUBLE PRECISION,
  fetched_at BIGINT,
  next_visit_at BIGINT,
  changed_at BIGINT,
  size BIGINT,
  cycle INTEGER NOT NULL,                -- of its latest visit
  depth INTEGER NOT NULL,
  rank INTEGER NOT NULL DEFAULT 0,
  version INTEGER NOT NULL DEFAULT 0,
  seed SMALLINT NOT NULL DEFAULT 0,
  flags SMALLINT NOT NULL DEFAULT 0,
  strikes SMALLINT,                      -- tries during which a worker died; NULL for none
  attempts SMALLINT NOT NULL DEFAULT 0,
  misses SMALLINT,                       -- cycles in a row with a 404; NULL for none
  status SMALLINT,
  found_on_prefix SMALLINT NOT NULL DEFAULT 0, -- with found_on_suffix and short_url, see store/short-urls.ts
  host ${d.name} NOT NULL,
  key ${d.name} NOT NULL,
  short_url TEXT NOT NULL,
  found_on_suffix TEXT,
  kind TEXT NOT NULL,
  chain TEXT,                            -- the redirects that led here
  -- The latest visit.
  outcome TEXT NOT NULL,
  reason TEXT,
  detail TEXT,                           -- the rule that decided, in words
  redirect_to TEXT,
  revisit_state TEXT,
  loads TEXT,                            -- JSON: what the page asked for, if it was rendered
  signals TEXT,                          -- what the site refuses: see parse/opt-outs/page-signals.ts
  previous_state TEXT,                   -- see store/frontier/update-urls.ts
  -- The current version.
  content_hash ${d.hash},
  reply_hash ${d.hash},                  -- the body that it was rendered from, if it was
  text_hash TEXT,
  content_type TEXT,
  charset TEXT,
  title TEXT,
  description TEXT,
  language TEXT,
  canonical TEXT,
  duplicate_of TEXT,
  duplicate_key ${d.name},               -- the key of that URL
  data TEXT,
  etag TEXT,
  last_modified TEXT,
  PRIMARY KEY (host, key)
);
CREATE INDEX queue ON urls (host, (${d.isPostgres ? `place / ${QUEUE_RUN}` : 'place'})) WHERE place IS NOT NULL;
CREATE INDEX urls_due ON urls (next_visit_at) WHERE next_visit_at IS NOT NULL;
CREATE INDEX urls_dead ON urls (host, key) WHERE outcome = 'dead';
CREATE INDEX urls_deferred ON urls (host) WHERE outcome = 'deferred';
CREATE INDEX urls_by_reply ON urls (reply_hash) WHERE reply_hash IS NOT NULL;
CREATE INDEX urls_duplicates ON urls (duplicate_key) WHERE duplicate_key IS NOT NULL;

-- Counts of URLs, so that no report has to count rows. Read them with sum() and GROUP BY.
CREATE TABLE counts (
  cycle BIGINT NOT NULL,
  outcome TEXT NOT NULL,
  reason TEXT NOT NULL,                  -- empty for none
  has_content INTEGER NOT NULL,
  latest BIGINT NOT NULL,                -- URLs whose latest cycle this is
  past BIGINT NOT NULL                   -- URLs that have moved on to a later one
  ${d.isPostgres ? '' : ', PRIMARY KEY (cycle, outcome, reason, has_content)'}
) ${d.clustered};
${d.identifyByAllColumns('counts')}

-- What became of a URL in the cycles before its latest, many cycles to a row. See store/past-outcomes.ts.
CREATE TABLE past_outcomes (
  part INTEGER NOT NULL,                 -- counts up; only a URL's last part takes more entries
  host ${d.name} NOT NULL,
  key ${d.name} NOT NULL,
  entries TEXT NOT NULL,
  PRIMARY KEY (host, key, part)
);

-- Versions that are no longer current.
CREATE TABLE versions (
  host ${d.name} NOT NULL,
  key ${d.name} NOT NULL,
  version INTEGER NOT NULL,
  content_hash ${d.hash} NOT NULL,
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
  reply_hash ${d.hash},
  PRIMARY KEY (host, key, version)
);
CREATE INDEX versions_by_content ON versions (content_hash, ended_at);
CREATE INDEX versions_by_reply ON versions (reply_hash, ended_at) WHERE reply_hash IS NOT NULL;
CREATE INDEX versions_by_end ON versions (ended_at);

CREATE TABLE contents (
  id ${d.serial},
  start BIGINT NOT NULL,
  length BIGINT NOT NULL,
  hash ${d.hash} NOT NULL UNIQUE,
  host ${d.name},                        -- with key, the original; NULL when no current version uses it
  key ${d.name},
  file ${d.name} NOT NULL,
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

-- Every request, robots.txt included. No column is NULL, which spares each row the bitmap that marks them.
CREATE TABLE attempts (
  started_at BIGINT NOT NULL,
  bytes BIGINT NOT NULL,
  cycle INTEGER NOT NULL,
  duration_ms INTEGER NOT NULL,
  status SMALLINT NOT NULL,              -- 0 for none
  sent SMALLINT NOT NULL,                -- 0 when nothing reached the site
  host ${d.name} NOT NULL,
  key ${d.name} NOT NULL,                -- empty for a request that has no row in urls, such as robots.txt
  short_url TEXT NOT NULL,               -- empty when it is that of its row in urls
  worker TEXT NOT NULL,
  error TEXT NOT NULL                    -- empty for none
) ${d.isPostgres ? 'PARTITION BY RANGE (started_at); CREATE TABLE attempts_other PARTITION OF attempts DEFAULT' : ''};
${d.identifyByAllColumns('attempts_other')}
-- By the minute, since PostgreSQL stores equal index entries once.
CREATE INDEX attempts_by_host ON attempts (host, (started_at / 60000));
`;
