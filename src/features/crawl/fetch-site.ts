// A seed would have a running worker crawl the whole site. So this follows the links itself, and queues each page alone.
import { randomBytes } from 'node:crypto';
import { oneOf, readOption, wholeNumber } from '../../core/settings/setting-values.ts';
import { parseAnyPage } from '../../engine/handlers/page.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { bodySourceOf } from '../../feature-support/pages.ts';
import { FLAG } from '../../policy/candidate.ts';
import { readControl } from '../../store/control/control.ts';
import { completeCycle } from '../../store/cycles/close-cycle.ts';
import { retryDeferredHosts } from '../../store/frontier/requeue.ts';
import { decodedBody, readResponse } from '../../store/read/bodies.ts';
import type { UrlRow } from '../../store/read/url-rows.ts';
import { hostOf } from '../../url/host.ts';
import { type ParsedUrl, parseUrl } from '../../url/parse-url.ts';
import { pageParserOf } from '../../url/routes.ts';
import { inScope, type ScopeEntry, scopeEntryOf } from '../../url/scope.ts';
import { hasWorkers, rowsOf } from '../inspect/index.ts';
import { type ChainEnd, endOf, enqueueAtFront, targetOf, type Wait, waitForEnd } from './enqueue.ts';
import { enterCycle } from './enter-cycle.ts';
import { applySettings, checkWorker } from './stored-settings.ts';
import type { FetchSiteOptions, SiteSummary } from './types.ts';
import { runWorker } from './worker/run-worker.ts';

const DEFAULT_PAGES = 25;
const DEFAULT_WAIT_MS = 60_000;
/** No more than this many stay queued when the time is up. */
const BATCH = 10;
const MAX_LINKS = 100_000;

interface Found {
  target: ParsedUrl;
  depth: number;
}

interface Limits {
  maxPages: number;
  maxDepth: number;
  scope: 'site' | 'path';
  refresh: boolean;
}

function limitsOf({ maxPages, maxDepth, scope, refresh = false }: FetchSiteOptions): Limits {
  return {
    maxPages: readOption('maxPages', maxPages ?? DEFAULT_PAGES, wholeNumber(1)),
    maxDepth: readOption('maxDepth', maxDepth ?? MAX_LINKS, wholeNumber(0)),
    scope: readOption('scope', scope ?? 'site', oneOf('site', 'path')),
    refresh,
  };
}

/** The links that a crawl would follow from a stored page. */
async function linksOf(context: CrawlContext, { url, content_hash: hash }: UrlRow): Promise<ParsedUrl[]> {
  if (hash === null) return [];
  const response = await readResponse(await bodySourceOf(context), hash);
  const parse = pageParserOf(await context.settings());
  const { parsed, directives } = await parseAnyPage(decodedBody(response), response.headers);
  if (!parsed || parsed.nofollow || directives.nofollow) return [];
  const base = (parsed.base !== null && parseUrl(parsed.base, url)?.url) || url;
  return [...parsed.links].flatMap((href) => parse(href, base, parsed.charset) ?? []);
}

/** Whether an earlier fetch has settled it, well or not. */
const isSettled = (row: UrlRow | undefined): boolean =>
  row !== undefined && row.fetched_at !== null && !['queued', 'deferred', 'dead'].includes(row.outcome);

/** A walk through a site, breadth first. */
class SiteWalk {
  readonly summary: SiteSummary = { ended: 'done', pages: [], known: 0, left: 0 };
  readonly #context: CrawlContext;
  readonly #limits: Limits;
  readonly #wait: Required<Wait>;
  readonly #pending: Found[];
  readonly #seen: Set<string>;
  readonly #scope: ScopeEntry[];
  #fetched = 0;

  constructor(context: CrawlContext, start: ParsedUrl, limits: Limits, wait: Required<Wait>) {
    this.#context = context;
    this.#limits = limits;
    this.#wait = wait;
    this.#pending = [{ target: start, depth: 0 }];
    this.#seen = new Set([start.key]);
    this.#scope = [scopeEntryOf(start)];
  }

  async run(): Promise<void> {
    const { summary } = this;
    while (this.#pending.length > 0 || summary.pages.some(({ outcome }) => outcome === 'queued')) {
      summary.ended = (await this.#reasonToEnd()) ?? 'done';
      if (summary.ended !== 'done' || this.#pending.length === 0) break;
      await this.#visit(this.#pending.splice(0, Math.min(BATCH, this.#limits.maxPages - this.#fetched)));
    }
    summary.left = this.#pending.length;
  }

  async #reasonToEnd(): Promise<SiteSummary['ended'] | null> {
    if ((await readControl(await this.#context.database())).paused) return 'paused';
    if (this.#wait.signal.aborted) return 'stopped';
    if (this.#context.clock.monotonic() >= this.#wait.giveUpAt) return 'max-time';
    return this.#fetched >= this.#limits.maxPages ? 'max-pages' : null;
  }

  async #visit(batch: Found[]): Promise<void> {
    const context = this.#context;
    const { summary } = this;
    const db = await context.database();
    const targetsOf = (list: Found[]): ParsedUrl[] => list.map(({ target }) => target);
    const rows = this.#limits.refresh ? [] : await rowsOf(db, targetsOf(batch));
    const wanted: Found[] = [];
    for (const [i, found] of batch.entries()) {
      const end = isSettled(rows[i]) ? await endOf(db, found.target) : null;
      if (end && isSettled(end.row) && !end.isWaiting) {
        summary.known++;
        await this.#follow(found, end);
      } else wanted.push(found);
    }
    const rejections = await enqueueAtFront(context, targetsOf(wanted), FLAG.alone);
    for (const { target } of wanted) this.#wait.onQueued(target);
    for (const [i, found] of wanted.entries()) {
      const rejection = rejections[i];
      if (rejection) {
        summary.pages.push({ url: found.target.url, ...rejection, title: null });
        continue;
      }
      const end = await waitForEnd(context, found.target, this.#wait);
      const { url, outcome, reason, detail, title, fetched_at: fetchedAt } = end.row;
      summary.pages.push({ url, outcome: end.isWaiting ? 'queued' : outcome, reason, detail, title });
      if (fetchedAt !== null || end.isWaiting) this.#fetched++;
      if (!end.isWaiting) await this.#follow(found, end);
    }
  }

  async #follow({ depth }: Found, { row }: ChainEnd): Promise<void> {
    const { maxDepth, scope } = this.#limits;
    const page = parseUrl(row.url) as ParsedUrl;
    // As with a seed, the site is where the first page's redirects end.
    if (depth === 0) this.#scope.push(scopeEntryOf(page));
    this.#seen.add(page.key);
    if (depth >= maxDepth || !inScope(page, scope, this.#scope)) return;
    for (const target of await linksOf(this.#context, row)) {
      if (this.#pending.length >= MAX_LINKS || this.#seen.has(target.key) || !inScope(target, scope, this.#scope))
        continue;
      this.#seen.add(target.key);
      this.#pending.push({ target, depth: depth + 1 });
    }
  }
}

export async function fetchSite(context: CrawlContext, url: string, options: FetchSiteOptions): Promise<SiteSummary> {
  const limits = limitsOf(options);
  const waitMs = readOption('waitMs', options.waitMs ?? DEFAULT_WAIT_MS, wholeNumber(1));
  const start = targetOf(await context.settings(), url);
  const db = await applySettings(context);
  const { politeBy, maxWait } = await context.settings();
  const ended = new AbortController();
  const signal = AbortSignal.any([context.closing, ended.signal, ...(options.signal ? [options.signal] : [])]);
  const hosts = new Set<string>();
  const onQueued = ({ hostname }: ParsedUrl): void => void hosts.add(hostOf(hostname, politeBy));
  const giveUpAt = context.clock.monotonic() + waitMs;
  const walk = new SiteWalk(context, start, limits, { flags: FLAG.alone, giveUpAt, signal, onQueued });
  if (await hasWorkers(db)) return walk.run().then(() => walk.summary);

  await checkWorker(context.features, await context.settings());
  await enterCycle(context, { hasSeeds: true, signal });
  await retryDeferredHosts(db, maxWait);
  const guest = { fetches: 'lone-urls', hosts } as const;
  const plan = { runId: randomBytes(8).toString('hex'), options: {}, signal, guest };
  const both = [runWorker(context, plan), walk.run()].map((each) => each.finally(() => ended.abort()));
  await Promise.allSettled(both);
  await Promise.all(both);
  await completeCycle(db);
  return walk.summary;
}
