import { attemptUrlSql, urlSql } from '../short-urls.ts';
import type { SchemaDialect } from './dialect.ts';

// On Citus a URL, its row of contents and its body lie on different nodes, which no join can bring together.
const BODY_TEXT = `
CREATE OR REPLACE FUNCTION body_text(wanted BYTEA) RETURNS TEXT LANGUAGE plpgsql STABLE STRICT
SET search_path FROM CURRENT SET citus.allow_nested_distributed_execution = on AS $$
DECLARE location RECORD; body TEXT;
BEGIN
  SELECT file, start INTO location FROM contents WHERE hash = wanted;
  SELECT text INTO body FROM bodies WHERE file = location.file AND start = location.start AND part = 0;
  RETURN body;
END $$;`;

const BODY_JOINS = `
LEFT JOIN contents c ON c.hash = u.content_hash
LEFT JOIN bodies b ON b.file = c.file AND b.start = c.start AND b.part = 0`;

// SQLite indexes no computed column of a view that it merges into a query, so a join by `url` would be quadratic.
// It does not merge a union with a row that comes from no table, and still passes conditions into it.
const UNMERGED_ATTEMPTS = `
UNION ALL SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE false`;

/** For people who work in SQL, and described in docs/guides/cluster.md. Their columns stay when the tables change. */
export function views(d: SchemaDialect, isDistributed: boolean): string {
  const create = d.isPostgres ? 'CREATE OR REPLACE VIEW' : 'CREATE VIEW';
  const time = (ms: string): string =>
    d.isPostgres ? `to_timestamp(${ms} / 1000.0)` : `strftime('%Y-%m-%dT%H:%M:%fZ', ${ms} / 1000.0, 'unixepoch')`;
  // A view that is replaced must keep the type and the collation of each column.
  const text = (value: string): string => (d.isPostgres ? `(${value}) COLLATE "default"` : value);
  const hash = d.isPostgres ? `encode(u.content_hash, 'hex') COLLATE "C"` : 'u.content_hash';
  return `${isDistributed ? BODY_TEXT : ''}
${create} crawl_jobs AS
SELECT label AS cycle, mode, status, reason,
  ${time('created_at')} AS created_at, ${time('started_at')} AS started_at, ${time('ended_at')} AS ended_at
FROM cycles;

${create} crawl_attempts AS
SELECT ${text(attemptUrlSql('a', 'u'))} AS url, a.host, cycles.label AS cycle,
  CAST(NULLIF(a.status, 0) AS INTEGER) AS status, NULLIF(a.error, '') AS error, a.bytes, a.duration_ms, a.worker,
  ${time('a.started_at')} AS started_at
FROM attempts a
LEFT JOIN urls u ON u.host = a.host AND u.key = a.key
LEFT JOIN cycles ON cycles.id = a.cycle${d.isPostgres ? '' : UNMERGED_ATTEMPTS};

${create} crawled_pages AS
SELECT ${text(urlSql('u'))} AS url, cycles.label AS cycle, CAST(u.status AS INTEGER) AS status, u.title, u.description,
  ${isDistributed ? 'body_text(u.content_hash)' : 'b.text'} AS raw_html, ${hash} AS content_hash,
  ${time('u.fetched_at')} AS crawled_at
FROM urls u
LEFT JOIN cycles ON cycles.id = u.cycle${isDistributed ? '' : BODY_JOINS}
WHERE u.content_hash IS NOT NULL AND u.kind = 'page';
`;
}
