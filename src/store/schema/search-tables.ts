import type { SchemaDialect } from './dialect.ts';

const fts5Table = (name: string): string => `
CREATE VIRTUAL TABLE ${name} USING fts5 (
  title, description, text, host, tokenize = 'ascii', content = '', contentless_delete = 1
);`;

const tsvectorTable = (name: string): string => `
CREATE TABLE ${name} (id BIGINT PRIMARY KEY, title TSVECTOR NOT NULL, words TSVECTOR NOT NULL, length BIGINT NOT NULL);
CREATE INDEX ${name}_by_title ON ${name} USING gin (title);
CREATE INDEX ${name}_by_word ON ${name} USING gin (words);`;

/** The search index. All of it can be made again from the rest of the store, so `copy` leaves out every `search_` table. */
export const searchTables = (d: SchemaDialect): string => `
-- One row, from when the index is first wanted.
CREATE TABLE search_state (
  position BIGINT NOT NULL,              -- the last change of the feed that was queued
  walk_host TEXT,                        -- with walk_key, how far a walk over all URLs has come; NULL when none is due
  walk_key TEXT,
  queued BIGINT NOT NULL                 -- the rows of search_queue
);
${d.identifyByAllColumns('search_state')}

-- URLs whose entries may be out of date.
CREATE TABLE search_queue (
  id ${d.isPostgres ? d.serial : 'INTEGER PRIMARY KEY AUTOINCREMENT'},
  host ${d.name} NOT NULL,
  key ${d.name} NOT NULL,
  since BIGINT NOT NULL,
  renewals INTEGER NOT NULL DEFAULT 0,   -- how often it changed again while it waited
  claimed_until BIGINT NOT NULL DEFAULT 0,
  UNIQUE (host, key)
);

-- The URLs of one host that have the same content share a document.
CREATE TABLE search_documents (
  id ${d.isPostgres ? d.serial : 'INTEGER PRIMARY KEY AUTOINCREMENT'},
  digest ${d.name} NOT NULL UNIQUE,
  corpus TEXT NOT NULL,                  -- pages or media: the table that holds its words, under the same id
  unread TEXT,                           -- the hash of its body, if that could not be read
  text TEXT                              -- for snippets, if its body is of a kind that is slow to read
);
CREATE INDEX search_unread ON search_documents (id) WHERE unread IS NOT NULL;

CREATE TABLE search_urls (
  id ${d.serial},
  host ${d.name} NOT NULL,
  key ${d.name} NOT NULL,
  hash TEXT NOT NULL,                    -- of the body that was indexed
  document BIGINT NOT NULL,
  UNIQUE (host, key)
);
CREATE INDEX search_urls_by_document ON search_urls (document);
${['search_pages', 'search_media'].map(d.isPostgres ? tsvectorTable : fts5Table).join('')}`;
