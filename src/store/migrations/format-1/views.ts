import type { SchemaDialect } from '../dialect.ts';

/** For people who work in SQL, and described in docs/guides/cluster.md. Their columns stay when the tables change. */
export function views(d: SchemaDialect): string {
  const time = (ms: string): string =>
    d.isPostgres ? `to_timestamp(${ms} / 1000.0)` : `strftime('%Y-%m-%dT%H:%M:%fZ', ${ms} / 1000.0, 'unixepoch')`;
  return `
CREATE VIEW crawl_jobs AS
SELECT label AS cycle, mode, status, reason,
  ${time('created_at')} AS created_at, ${time('started_at')} AS started_at, ${time('ended_at')} AS ended_at
FROM cycles;

CREATE VIEW crawl_attempts AS
SELECT a.url, a.host, cycles.label AS cycle, a.status, a.error, a.bytes, a.duration_ms, a.worker,
  ${time('a.started_at')} AS started_at
FROM attempts a LEFT JOIN cycles ON cycles.id = a.cycle;

CREATE VIEW crawled_pages AS
SELECT u.url, cycles.label AS cycle, u.status, u.title, u.description, b.text AS raw_html, u.content_hash,
  ${time('u.fetched_at')} AS crawled_at
FROM urls u
LEFT JOIN cycles ON cycles.id = u.cycle
LEFT JOIN contents c ON c.hash = u.content_hash
LEFT JOIN bodies b ON b.file = c.file AND b.start = c.start AND b.part = 0
WHERE u.content_hash IS NOT NULL AND u.kind = 'page';
`;
}
