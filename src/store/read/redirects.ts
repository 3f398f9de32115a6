import { parseWithRoute } from '../../url/routes.ts';
import type { Sql } from '../database.ts';
import { idOf, locatorOf } from './url-keys.ts';
import { type UrlRow, urlRowsByKey } from './url-rows.ts';

/** Above the highest --max-redirects. */
const MAX_HOPS = 64;

export interface RedirectChain {
  /** The URLs that were redirected to, in order. */
  hops: string[];
  /** The row where the chain ends. It is missing when the last hop has no row yet. */
  end: UrlRow | undefined;
  loops: boolean;
}

/** One chain for each row. All are followed together, a hop at a time. */
export async function followRedirects(
  sql: Sql,
  rows: readonly UrlRow[],
  cycle: number | null = null,
): Promise<RedirectChain[]> {
  const loopsAt = (row: UrlRow | undefined): boolean => row?.reason === 'redirect-loop';
  const chains = rows.map((row): RedirectChain => ({ hops: [], end: row, loops: loopsAt(row) }));
  const goesOn = ({ end, loops }: RedirectChain): boolean => !loops && Boolean(end?.redirect_to);
  let open = chains.filter(goesOn);
  if (open.length === 0) return chains;
  const locator = await locatorOf(sql);
  for (; open.length > 0; open = open.filter(goesOn)) {
    const steps = open.map((chain) => {
      const url = chain.end?.redirect_to ?? '';
      const target = parseWithRoute(url);
      return { chain, url, key: target && locator.keyOf(target) };
    });
    const found = await urlRowsByKey(
      sql,
      steps.flatMap(({ key }) => key ?? []),
      cycle,
    );
    for (const { chain, url, key } of steps) {
      chain.end = key ? found.get(idOf(key)) : undefined;
      const hop = chain.end?.url ?? url;
      chain.loops = loopsAt(chain.end) || chain.hops.includes(hop) || chain.hops.length >= MAX_HOPS;
      chain.hops.push(hop);
    }
  }
  return chains;
}
