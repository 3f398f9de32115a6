// What a site refuses is worked out when a row is read, so its latest robots.txt and tdmrep.json cover every page.

import { mayBePage, mediaTypeOf } from '../../core/content-type.ts';
import { messageOf } from '../../core/errors.ts';
import { readAhead } from '../../core/read-ahead.ts';
import { headerValue } from '../../core/response.ts';
import { htmlReader } from '../../parse/document-readers.ts';
import { decodeSignals, encodeSignals, headerSignals, NEVER_READ } from '../../parse/opt-outs/page-signals.ts';
import { type Refusal, refusalsOf, type SiteSignals } from '../../parse/opt-outs/refusals.ts';
import { parseUrl } from '../../url/parse-url.ts';
import type { BulkStatement, Sql } from '../database.ts';
import type { StoredTdmFile } from '../frontier/robots.ts';
import { type BodySource, decodedBody, readResponse, withBody } from './bodies.ts';
import type { UrlRow } from './url-rows.ts';

type SignalRow = Pick<UrlRow, 'url' | 'signals'>;

const FILES: BulkStatement<{ origin: string }> = {
  columns: { origin: 'text' },
  shardBy: 'origin',
  sql: `SELECT f.origin, f.usage, f.tdm FROM rows r, robots f
        WHERE f.origin = r.origin AND (f.usage IS NOT NULL OR f.tdm IS NOT NULL)`,
};

/** A stored URL is normalised, so it has a path. */
export const originIn = (url: string): string => url.slice(0, url.indexOf('/', 'https://'.length));

/** By origin. One whose files were never read, or say nothing, may be missing. */
export async function siteSignalsFor(sql: Sql, rows: readonly SignalRow[]): Promise<Map<string, SiteSignals>> {
  const origins = Array.from(new Set(rows.map(({ url }) => originIn(url))), (origin) => ({ origin }));
  const files = await sql.bulk<{ origin: string }, { origin: string; usage: string | null; tdm: string | null }>(
    FILES,
    origins,
  );
  return new Map(
    files.map(({ origin, usage, tdm }) => [
      origin,
      { usage: JSON.parse(usage ?? '[]'), tdm: (JSON.parse(tdm ?? '{}') as Partial<StoredTdmFile>).rules },
    ]),
  );
}

export function refusalsOfRow(sites: ReadonlyMap<string, SiteSignals>, { url, signals }: SignalRow): Refusal[] {
  const site = sites.get(originIn(url));
  const target = (site?.usage?.length || site?.tdm?.length || signals !== null) && parseUrl(url);
  if (!target) return [];
  const [, ...own] = decodeSignals(signals);
  return refusalsOf(site ?? {}, target, own);
}

/**
 * Gives a page of an earlier release the signals of its stored reply.
 * Of a body that several URLs share, only the headers of the first were kept, so those stand for all of them.
 */
export async function withSignalsRead<Row extends UrlRow>(source: BodySource, row: Row): Promise<Row> {
  const { content_hash: hash } = row;
  if (row.signals !== NEVER_READ || hash === null) return row;
  if (!mayBePage(mediaTypeOf(row.content_type))) {
    const { head, body } = await withBody(source, hash, (store, location) => store.openBody(location));
    body.destroy();
    return { ...row, signals: encodeSignals([0, ...headerSignals(head.headers)]) };
  }
  const response = await readResponse(source, hash);
  const [body, type] = [decodedBody(response), headerValue(response.headers, 'content-type')];
  const tags = htmlReader.accepts(mediaTypeOf(type), body) ? htmlReader.parse(body, type).signals : [];
  return { ...row, signals: encodeSignals([0, ...headerSignals(response.headers), ...tags]) };
}

/** Does that for batches of rows where no purpose depends on it, so a body that is out of reach only ends the reading. */
export function signalsReader(source: BodySource): (rows: UrlRow[]) => Promise<UrlRow[]> {
  let hasFailed = false;
  async function read(row: UrlRow): Promise<UrlRow> {
    try {
      return hasFailed ? row : await withSignalsRead(source, row);
    } catch (error) {
      const message = `For pages of an earlier release, optOuts may lack what their headers and tags say. ${messageOf(error)}`;
      if (!hasFailed) source.notify?.({ level: 'warning', code: 'opt-outs-unread', message });
      hasFailed = true;
      return row;
    }
  }
  return async (rows) => {
    if (!rows.some(({ signals }) => signals === NEVER_READ)) return rows;
    const all: UrlRow[] = [];
    for await (const row of readAhead(rows, read)) all.push(row);
    return all;
  };
}
