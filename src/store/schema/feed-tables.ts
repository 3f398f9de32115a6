import type { SchemaDialect } from './dialect.ts';

const POSITION_INDEXES = `
CREATE INDEX changes_in_order ON changes (feed_position) WHERE feed_position IS NOT NULL;
CREATE INDEX changes_to_number ON changes (id) WHERE feed_position IS NULL;

-- One row: the last position that was given out.
CREATE TABLE feed_head (position BIGINT PRIMARY KEY);
INSERT INTO feed_head VALUES (0);`;

/**
 * The change feed, and the archiving of history.
 * A removal duplicates nothing, so its `duplicate_of` holds its own URL once that has been forgotten and has no row.
 */
export const feedTables = (d: SchemaDialect): string => `
-- A row is inserted while its URL's row is locked, so the ids of one URL's changes are in commit order.
CREATE TABLE changes (
  id ${d.isPostgres ? d.serial : 'INTEGER PRIMARY KEY AUTOINCREMENT'},
  feed_position BIGINT,                  -- on PostgreSQL, numbered after the commit; SQLite's ids are in commit order
  at BIGINT NOT NULL,
  fetched_at BIGINT,
  version INTEGER NOT NULL,
  cycle INTEGER NOT NULL,
  status SMALLINT,
  attempts SMALLINT,
  refused_before SMALLINT,               -- the purposes that the site refused until then, if that has changed
  host ${d.name} NOT NULL,
  key ${d.name} NOT NULL,
  change TEXT NOT NULL,                  -- added, changed or removed
  -- With the visit's other columns, what the URL's row said then. No outcome: the row still says it.
  outcome TEXT,
  reason TEXT,
  redirect_to TEXT,
  duplicate_of TEXT
);
${d.isPostgres ? POSITION_INDEXES : ''}

CREATE TABLE consumers (name ${d.name} PRIMARY KEY, position BIGINT NOT NULL, acknowledged_at BIGINT NOT NULL);

-- Runs that copy bodies. A row stays until the run's uncommitted bytes have been removed.
CREATE TABLE archive_runs (
  id ${d.name} PRIMARY KEY,              -- the owner of its files
  store TEXT NOT NULL,                   -- tells the store from its backups, which share its cold storage
  tiers TEXT NOT NULL DEFAULT '[]',       -- JSON: where it has written
  machine TEXT NOT NULL,
  pid INTEGER NOT NULL,
  process_start TEXT,
  active_at BIGINT NOT NULL,
  revoked INTEGER NOT NULL DEFAULT 0
);
`;
