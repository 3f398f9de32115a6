import type { SchemaDialect } from './dialect.ts';

// lz4 is several times faster than the default, but a server may have been built without it.
const PREFER_LZ4 = `
DO $$ BEGIN
  ALTER TABLE bodies ALTER text SET COMPRESSION lz4, ALTER bytes SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN NULL;
END $$;`;

/** The blob store of `--blobs db`. A file is the rows with its name, and a record is those with one `start`. */
export const bodyTables = (d: SchemaDialect): string => `
CREATE TABLE bodies (
  file ${d.name} NOT NULL,
  start BIGINT NOT NULL,
  part INTEGER NOT NULL,                 -- from 0
  length BIGINT NOT NULL,                -- of the whole record, uncompressed
  stored_at BIGINT NOT NULL,
  heads ${d.bytes},                      -- in part 0: the WARC header and the HTTP head
  text TEXT,                             -- in part 0: the whole body, if it is text
  bytes ${d.bytes},                      -- a piece of the decoded body; NULL when text, as UTF-8, is all of it
  PRIMARY KEY (file, start, part)
);
${d.isPostgres ? PREFER_LZ4 : ''}`;
