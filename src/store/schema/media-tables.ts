import type { SchemaDialect } from './dialect.ts';

/** A media URL is a row of `urls` with the kind `media`. These tables hold its tags and what is made from its body. */
export const mediaTables = (d: SchemaDialect): string => `
CREATE INDEX urls_media ON urls (host, key) WHERE kind = 'media' AND content_hash IS NOT NULL;
CREATE INDEX urls_media_by_content ON urls (content_hash) WHERE kind = 'media' AND content_hash IS NOT NULL;

-- The media URLs that each page names.
CREATE TABLE media_uses (
  page_host ${d.name} NOT NULL,
  page_key ${d.name} NOT NULL,
  host ${d.name} NOT NULL,
  key ${d.name} NOT NULL,
  alt TEXT,
  caption TEXT,
  PRIMARY KEY (page_host, page_key, key)
);
CREATE INDEX media_uses_by_media ON media_uses (key, page_host, page_key);

-- A file has the tags of the URLs that redirect to it.
CREATE TABLE media_redirects (key ${d.name} PRIMARY KEY, to_host ${d.name} NOT NULL, to_key ${d.name} NOT NULL);
CREATE INDEX media_redirects_by_target ON media_redirects (to_key);

-- Media URLs whose tags or body have changed. The search index deletes the rows that it has read.
CREATE TABLE media_changes (id ${d.serial}, host ${d.name} NOT NULL, key ${d.name} NOT NULL);

-- One row for each distinct body. It is also the processing queue.
CREATE TABLE media_files (
  hash ${d.hash} PRIMARY KEY REFERENCES contents (hash) ON DELETE CASCADE,
  kind TEXT NOT NULL,                    -- images, video or audio
  type TEXT NOT NULL,
  extension TEXT NOT NULL,
  state TEXT NOT NULL,                   -- queued, processing, waiting, done or dead
  since BIGINT NOT NULL,                 -- when it was queued; once done or dead, when it ended
  owner ${d.name},                       -- the media worker, while it is processing
  attempts INTEGER NOT NULL DEFAULT 0,
  reason TEXT,
  detail TEXT,
  width INTEGER,
  height INTEGER,
  duration DOUBLE PRECISION,
  frame_rate DOUBLE PRECISION
);
CREATE INDEX media_queue ON media_files (state, since, hash) WHERE state <> 'done';

-- A rendition's body is a row of contents that no URL need have.
CREATE TABLE renditions (
  hash ${d.hash} NOT NULL REFERENCES media_files (hash) ON DELETE CASCADE,
  name ${d.name} NOT NULL,
  content_hash ${d.hash} NOT NULL,
  type TEXT NOT NULL,
  size BIGINT NOT NULL,
  width INTEGER NOT NULL,
  height INTEGER NOT NULL,
  frame_rate DOUBLE PRECISION,
  PRIMARY KEY (hash, name)
);
CREATE INDEX renditions_by_content ON renditions (content_hash);

-- Like workers, each holds a lease, and owns the blob files that are named after it.
CREATE TABLE media_workers (id ${d.name} PRIMARY KEY, identity TEXT NOT NULL, expires_at BIGINT NOT NULL);
`;
