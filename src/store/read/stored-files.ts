import { parseUrl } from '../../url/parse-url.ts';
import type { Sql } from '../database.ts';
import { followRedirects } from './redirects.ts';
import { idOf, locatorOf } from './url-keys.ts';
import { type UrlRow, urlRowsByKey } from './url-rows.ts';

/** A URL of any kind that has content. `readResponse` reads its body by `content_hash`. */
export type StoredFile = UrlRow & { content_hash: string };

/** For each of these URLs that leads to content, now or in a cycle, the row where its redirects end. */
export async function storedFilesAt(
  sql: Sql,
  urls: Iterable<string>,
  cycle: number | null = null,
): Promise<Map<string, StoredFile>> {
  const locator = await locatorOf(sql);
  const wanted = [...new Set(urls)].flatMap((url) => {
    const target = parseUrl(url);
    return target ? [{ url, ...locator.keyOf(target) }] : [];
  });
  const rows = await urlRowsByKey(sql, wanted, cycle);
  const known = wanted.filter((each) => rows.has(idOf(each)));
  const firsts = known.map((each) => rows.get(idOf(each)) as UrlRow);
  const chains = await followRedirects(sql, firsts, cycle);
  const files = new Map<string, StoredFile>();
  for (const [i, { url }] of known.entries()) {
    const end = chains[i]?.end;
    if (end?.content_hash) files.set(url, end as StoredFile);
  }
  return files;
}
