// One page as a load of a guest worker: the request, any retries, rendering, and the redirects of its scripts.
import { sleep } from '../../core/clock.ts';
import type { Purpose } from '../../core/purposes.ts';
import type { ResponseHead } from '../../core/response.ts';
import { formatSize } from '../../core/settings/setting-values.ts';
import type { Renderer } from '../../engine/handler.ts';
import { type Page, parseAnyPage, parsePage } from '../../engine/handlers/page.ts';
import type { LoadedReply, LoadRefusal, LoadResult } from '../../engine/load/contract.ts';
import { INTERRUPTED, lasting, passing } from '../../engine/load/hop.ts';
import { VisitLoader } from '../../engine/load/visit-loader.ts';
import { describeStandIn } from '../../engine/visit/stand-in.ts';
import type { Worker } from '../../engine/worker/worker.ts';
import { decodedHead } from '../../http/codecs/decode-body.ts';
import { htmlReader } from '../../parse/document-readers.ts';
import { isRetryable, retryWaitMs } from '../../policy/retry.ts';
import { type ParsedUrl, parseUrl } from '../../url/parse-url.ts';
import { hasRoute, parseWithRoute, withRouteOf } from '../../url/routes.ts';
import { optOutReader } from './opt-outs.ts';

const LONG_WAIT_MS = 10_000;

export interface Fetched {
  ok: true;
  /** Where the redirects ended. */
  url: string;
  head: ResponseHead;
  page: Page;
  rendered: boolean;
  /** What its site refuses. */
  optOuts: Purpose[];
  /** Why it is given as it came, although it was to be rendered. */
  unrendered?: string;
}

export type Refused = LoadRefusal & { reply?: LoadedReply; optOuts?: Purpose[] };

interface Attempt {
  worker: Worker;
  renderer: Renderer | null;
  isLastTry: boolean;
}

async function withLoader<T>(worker: Worker, page: ParsedUrl, use: (loader: VisitLoader) => Promise<T>): Promise<T> {
  const loader = new VisitLoader(worker, null, page);
  return use(loader).finally(() => loader.close());
}

/** A long wait for the host would look like a hang, so it is mentioned. */
function load(worker: Worker, target: ParsedUrl): Promise<LoadResult> {
  const message = `Waiting for a turn at ${target.hostname}, because of its delay or of other requests.`;
  return withLoader(worker, target, (loader) => {
    const cancel = worker.clock.after(LONG_WAIT_MS, () => {
      if (loader.waitedMs > LONG_WAIT_MS / 2) worker.notify({ level: 'info', code: 'waiting-for-host', message });
    });
    return loader.load({ url: target.url }).finally(cancel);
  });
}

/** A long PDF takes many seconds, so this is null if the worker is interrupted first. */
async function parse(worker: Worker, { body, headers }: LoadedReply): Promise<Page | null> {
  const interruption = worker.loads.watch();
  try {
    return await parseAnyPage(body, headers, interruption.signal);
  } catch (error) {
    if (interruption.signal.aborted) return null;
    throw error;
  } finally {
    worker.loads.unwatch(interruption);
  }
}

function refusalOfStatus(reply: LoadedReply): Refused | null {
  const { status, body } = reply;
  const response = { ...reply, wire: body };
  const standIn = describeStandIn({ response, bytes: body.length, skipped: false, truncated: false });
  if (standIn) return { ...passing('status', `the server ${standIn}`), reply };
  if (status < 300 && status !== 204 && status !== 205) return null;
  return { ...(isRetryable(status) ? passing : lasting)('status', `the server answered ${status}`), reply };
}

/** Resolves to a URL if the page's scripts lead on to it. */
async function render(attempt: Attempt, plain: Fetched): Promise<Fetched | Refused | ParsedUrl> {
  const { worker, renderer, isLastTry } = attempt;
  const { url, head, page } = plain;
  if (!renderer?.render || page.reader !== htmlReader || !page.parsed) return plain;
  const { charset } = page.parsed;
  const source = { url, head, body: page.body, charset, isRoute: hasRoute(url), wasRendered: false, isLastTry };
  if (!renderer.wants(source, page.parsed)) return plain;
  const { rules, clock, notify } = worker;
  const run = renderer.render;
  const result = await withLoader(worker, parseUrl(url) as ParsedUrl, async (loader) => {
    const rendered = await run({ loader, rules, clock, notify }, source);
    return loader.interrupted.aborted ? null : rendered;
  });
  if (!result) return INTERRUPTED;
  if (result.type === 'redirect')
    return parseWithRoute(result.url) ?? lasting('other-scheme', 'it leads to no http(s) URL');
  if (result.type === 'retry' && !isLastTry) return passing('unrendered', result.detail);
  if (result.type !== 'document') return { ...plain, unrendered: result.detail };
  const html = Buffer.from(result.html);
  const { maxSize } = rules.settings;
  if (html.length > maxSize) return { ...plain, unrendered: `it grows past --max-size ${formatSize(maxSize)}` };
  return {
    ...plain,
    page: parsePage(html, decodedHead(head, 'text/html; charset=utf-8').headers),
    rendered: true,
  };
}

async function tryOnce(attempt: Attempt, start: ParsedUrl): Promise<Fetched | Refused> {
  const { worker, renderer } = attempt;
  const { maxRedirects } = worker.rules.settings;
  for (let [target, hops] = [start, 0]; hops <= maxRedirects; hops++) {
    const reply = await load(worker, target);
    if (!reply.ok) return reply;
    const refusal = refusalOfStatus(reply);
    if (refusal) return refusal;
    const end = parseUrl(reply.url) as ParsedUrl;
    const readOptOuts = await optOutReader(worker, end);
    if (!readOptOuts) return INTERRUPTED;
    const withOptOuts = (fetched: Fetched): Fetched | Refused => {
      const { optOuts, objection } = readOptOuts(reply.headers, fetched.page.parsed?.signals ?? []);
      return objection === null ? { ...fetched, optOuts } : { ...lasting('opt-out', objection), reply, optOuts };
    };
    const page = await parse(worker, reply);
    if (!page) return INTERRUPTED;
    const url = renderer ? withRouteOf(end, target.url).url : end.url;
    const plain = withOptOuts({ ok: true, url, head: reply, page, rendered: false, optOuts: [] });
    const result = plain.ok ? await render(attempt, plain) : plain;
    if ('ok' in result) return result.ok && result.rendered ? withOptOuts(result) : result;
    target = result;
  }
  return lasting('redirect-loop', `more than --max-redirects ${maxRedirects} hops`);
}

/** Null when the worker was interrupted. */
export async function fetchPage(
  worker: Worker,
  renderer: Renderer | null,
  target: ParsedUrl,
): Promise<Fetched | Refused | null> {
  const { retries, retryDelay } = worker.rules.settings;
  for (let tries = 1; ; tries++) {
    const isLastTry = tries > retries;
    const result = await tryOnce({ worker, renderer, isLastTry }, target);
    if (!result.ok && result.reason === INTERRUPTED.reason) return null;
    if (result.ok || !result.isPassing || isLastTry) return result;
    const interruption = worker.loads.watch();
    await sleep(worker.clock, retryWaitMs(retryDelay, tries), interruption.signal);
    worker.loads.unwatch(interruption);
  }
}
