import { parseUrl } from '../../url/parse-url.ts';
import type { Sql } from '../database.ts';
import { idOf, locatorOf } from './url-keys.ts';
import { type UrlRow, urlRowsByKey } from './url-rows.ts';

/** Above the highest --max-redirects. */
const MAX_HOPS = 64;

export interface RedirectChain {
  /** The URLs that were redirected to, in order. */
  hops: string[];
  /** The row where the trail ends. It is missing when the last hop has no row yet. */
  end: UrlRow | undefined;
  loops: boolean;
}

/** One trail for each row. All are followed together, a hop at a time. */
export async function followRedirects(
  sql: Sql,
  rows: readonly UrlRow[],
  cycle: number | null = null,
): Promise<RedirectChain[]> {
  const loopsAt = (row: UrlRow | undefined): boolean => row?.reason === 'redirect-loop';
  const trails = rows.map((row): RedirectChain => ({ hops: [], end: row, loops: loopsAt(row) }));
  const goesOn = ({ end, loops }: RedirectChain): boolean => !loops && Boolean(end?.redirect_to);
  let open = trails.filter(goesOn);
  if (open.length === 0) return trails;
  const locator = await locatorOf(sql);
  for (; open.length > 0; open = open.filter(goesOn)) {
    const steps = open.map((trail) => {
      const url = trail.end?.redirect_to ?? '';
      const target = parseUrl(url);
      return { trail, url, key: target && locator.keyOf(target) };
    });
    const found = await urlRowsByKey(
      sql,
      steps.flatMap(({ key }) => key ?? []),
      cycle,
    );
    for (const { trail, url, key } of steps) {
      trail.end = key ? found.get(idOf(key)) : undefined;
      const hop = trail.end?.url ?? url;
      trail.loops = loopsAt(trail.end) || trail.hops.includes(hop) || trail.hops.length >= MAX_HOPS;
      trail.hops.push(hop);
    }
  }
  return trails;
}
