import { MAX_SITEMAP_BYTES } from '../../core/limits.ts';
import { readsSitemaps } from '../../core/settings/settings.ts';
import type { RobotsRules } from '../../parse/robots/robots.ts';
import { readSitemap } from '../../parse/sitemap/sitemap.ts';
import { FLAG } from '../../policy/candidate.ts';
import { rankOf } from '../../policy/priority.ts';
import { parseUrl } from '../../url/parse-url.ts';
import type { VisitContext, VisitOutcome } from '../handler.ts';
import { noSitemap } from '../visit/failures.ts';
import { chainOf } from '../visit/redirect.ts';

/** Indexes, and the redirects among them, that may lead to one sitemap. */
const MAX_NESTING = 8;

/** Enqueues the sitemaps that robots.txt names, or else /sitemap.xml. The store fetches each once in a cycle. */
export function enqueueSitemaps(visit: VisitContext, robots: RobotsRules): void {
  const { task } = visit;
  if (!readsSitemaps(visit.rules.settings)) return;
  const foundOn = `${task.target.origin}/robots.txt`;
  const isGuess = robots.sitemaps.length === 0;
  for (const written of isGuess ? ['/sitemap.xml'] : robots.sitemaps) {
    const target = parseUrl(written, foundOn);
    if (!target) continue;
    Object.assign(visit.enqueue(target), {
      depth: 0,
      foundOn: isGuess ? null : foundOn,
      kind: 'sitemap',
      flags: FLAG.unasked | (isGuess ? FLAG.guess : 0),
      rank: rankOf(1, task.weight),
    });
  }
}

/** Enqueues a sitemap's entries. The reason in the result is `sitemap`, or `no-sitemap` if the body is none. */
export async function readSitemapBody(visit: VisitContext, body: Buffer): Promise<VisitOutcome> {
  const { task } = visit;
  const { entries, tooLong, recognised, cutShort } = await readSitemap(body, task.url);
  if (!recognised) return noSitemap('its body is no sitemap');
  const keys = [...chainOf(task).keys, task.key];
  // Relative entries under a long URL must not add up to more than a sitemap could have spelt out.
  let room = MAX_SITEMAP_BYTES;
  for (const { loc, isSitemap, lastmod, priority } of entries) {
    const target = parseUrl(loc, task.url);
    if (!target || (isSitemap && keys.length >= MAX_NESTING)) continue;
    room -= target.url.length;
    if (room < 0) break;
    const candidate = visit.enqueue(target);
    if (isSitemap)
      Object.assign(candidate, {
        kind: 'sitemap',
        depth: task.depth,
        flags: task.flags & FLAG.unasked,
        rank: rankOf(1, task.weight),
        chain: { keys, newCookie: false },
      });
    if (lastmod !== null) candidate.lastmod = Math.floor(lastmod);
    if (priority !== null) candidate.sitemapPriority = priority;
  }
  const tooDeep = keys.length >= MAX_NESTING ? entries.filter(({ isSitemap }) => isSitemap).length : 0;
  const losses = [
    (cutShort || room < 0) && 'read as far as its limit or its damage',
    tooLong > 0 && `leaving out ${tooLong} with too long a URL`,
    tooDeep > 0 && `leaving out ${tooDeep} past ${MAX_NESTING} levels of indexes`,
  ].filter(Boolean);
  const detail = [`a sitemap with ${entries.length} entries`, ...losses].join(', ');
  if (losses.length > 0)
    visit.notify({ level: 'warning', code: 'sitemap-limit', message: `${task.url} is ${detail}.` });
  return { outcome: 'skipped', reason: 'sitemap', detail };
}
