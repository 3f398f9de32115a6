import type { SchemaDialect } from './dialect.ts';

/** What `--keep-assets` records. A row is current until a later cycle replaces it, which sets `ended_at` and `ended_cycle`. */
export const captureTables = (d: SchemaDialect): string => `
-- Each request that was answered. Its URL need have no row in urls.
CREATE TABLE exchanges (
  started_at BIGINT NOT NULL,
  ended_at BIGINT,
  size BIGINT NOT NULL,                  -- of the decoded body
  serial INTEGER NOT NULL,               -- orders those of one millisecond
  cycle INTEGER NOT NULL,
  ended_cycle INTEGER,
  status SMALLINT NOT NULL,
  truncated SMALLINT NOT NULL,
  host ${d.name} NOT NULL,
  key ${d.name} NOT NULL,
  variant ${d.name} NOT NULL,            -- a digest of a POST's body, and empty for a GET
  purpose TEXT NOT NULL,                 -- the kind of the URL that was visited, or load, or robots
  url TEXT NOT NULL,
  address TEXT,
  protocol TEXT NOT NULL,
  request_head TEXT NOT NULL,            -- empty when it is not known
  request_body ${d.bytes},
  response_head TEXT NOT NULL,           -- JSON: the status text, and then the names and values of the headers
  content_hash ${d.hash},                -- NULL for an empty body
  PRIMARY KEY (host, key, started_at, serial)
);
CREATE INDEX exchanges_by_content ON exchanges (content_hash, ended_at) WHERE content_hash IS NOT NULL;
CREATE INDEX exchanges_by_end ON exchanges (ended_at) WHERE ended_at IS NOT NULL;
CREATE INDEX exchanges_robots ON exchanges (host, key) WHERE purpose = 'robots';

-- What a page or an asset needs in order to be shown. A URL has a row for each distinct list that it has had.
CREATE TABLE asset_uses (
  ended_at BIGINT,
  cycle INTEGER NOT NULL,                -- the latest in which it had this list
  ended_cycle INTEGER,
  host ${d.name} NOT NULL,
  key ${d.name} NOT NULL,
  digest ${d.name} NOT NULL,
  uses TEXT NOT NULL,                    -- JSON: for each host, the keys of its URLs, each followed by any variant
  PRIMARY KEY (host, key, digest)
);
`;
