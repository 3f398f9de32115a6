import { storableText } from '../../core/text.ts';
import { type Chain, FLAG } from '../../policy/candidate.ts';
import type { ParsedUrl } from '../../url/parse-url.ts';
import { type HandlerResult, TRY_AGAIN, type VisitContext, type VisitOutcome } from '../handler.ts';
import type { Task } from '../host/host-queue.ts';
import { hasSeedRights, skip } from '../rules/crawl-rules.ts';

/** A guess at /sitemap.xml that redirects anywhere else has met a catch-all. */
const SITEMAP_LIKE = /sitemap|\.xml/i;
/** A browser hands a redirect to any other scheme to an application. */
const BROWSER_SCHEMES = ['http:', 'https:', 'about:', 'blob:', 'data:', 'file:', 'javascript:', 'ws:', 'wss:'];
/** A host and port without a scheme, whose host would pass for one. */
const HOST_AND_PORT = /^(?:localhost|[^:]*\.[^:]*):\d+(?:$|\/)/i;
/** Such as `htps:`, which no application opens. */
const MISSPELT_HTTP = /^(?:h*t+p+s*|ht+s|htt?sp):$/;

const INHERITED_FLAGS = FLAG.weak | FLAG.guess | FLAG.unasked | FLAG.alone | FLAG.demanded;

const isMistake = (scheme: string): boolean => BROWSER_SCHEMES.includes(scheme) || MISSPELT_HTTP.test(scheme);

export const isRedirect = (status: number): boolean => [301, 302, 303, 307, 308].includes(status);

export const chainOf = (task: Task): Chain => (task.chain ? JSON.parse(task.chain) : { keys: [], newCookie: false });

/** A redirect is a link that keeps its depth, carries its chain, and goes to the front of its host's queue. */
export function enqueueRedirect(visit: VisitContext, next: ParsedUrl, newCookie: boolean): void {
  const { task } = visit;
  const chain = chainOf(task);
  const returns = chain.keys.includes(next.key);
  const candidate = visit.enqueue(next);
  candidate.depth = task.depth;
  candidate.kind = task.kind;
  candidate.flags = (task.flags & INHERITED_FLAGS) | (hasSeedRights(task) ? FLAG.viaSeed : 0);
  candidate.front = true;
  candidate.chain = {
    ...chain,
    keys: [...chain.keys, task.key],
    newCookie: !returns && (newCookie || chain.newCookie),
  };
  if (task.flags & FLAG.demanded || (returns && (newCookie || chain.newCookie))) candidate.again = true;
}

/** For a redirect whose `Location` is no http(s) URL. */
export function outcomeOfNonHttpRedirect(task: Task, location: string): VisitOutcome {
  if (task.flags & FLAG.guess) return { outcome: 'skipped', reason: 'no-sitemap' };
  const url = URL.parse(location);
  if (!url || isMistake(url.protocol) || HOST_AND_PORT.test(location))
    return { outcome: 'failed', reason: 'bad-response', detail: 'a redirect without an http(s) Location' };
  const detail = `it redirects to ${storableText(url.href, 200)}, which another application opens`;
  return { ...skip('other-scheme', detail), version: 'remove' };
}

/** A hop to another spelling of the same key gets no row: the task is tried again with that spelling. */
export function followRedirect(visit: VisitContext, next: ParsedUrl, newCookie: boolean): HandlerResult {
  const { task } = visit;
  if (task.flags & FLAG.guess && !SITEMAP_LIKE.test(next.path)) return { outcome: 'skipped', reason: 'no-sitemap' };
  const { maxRedirects } = visit.rules.settings;
  const chain = chainOf(task);
  const hopsInPlace = task.requestUrl?.hops ?? 0;
  const loop = (detail: string): VisitOutcome => ({
    outcome: 'failed',
    reason: 'redirect-loop',
    detail,
    redirectTo: next.url,
  });
  if (chain.keys.length + hopsInPlace >= maxRedirects) return loop(`more than --max-redirects ${maxRedirects} hops`);
  if (next.key === task.key) {
    if (next.url === (task.requestUrl?.url ?? task.url) && !newCookie) return loop('it redirects to itself');
    task.requestUrl = { url: next.url, hops: hopsInPlace + 1 };
    return TRY_AGAIN;
  }
  if (chain.keys.includes(next.key) && !newCookie && !chain.newCookie)
    return loop('it redirects back into its own chain');
  enqueueRedirect(visit, next, newCookie);
  return { outcome: 'redirect', redirectTo: next.url, version: 'remove', isBodyUnread: true };
}
