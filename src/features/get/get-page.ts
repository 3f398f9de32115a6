import { TreadlightError } from '../../core/errors.ts';
import type { Notify } from '../../core/notice.ts';
import { headerObject } from '../../core/response.ts';
import { storableText } from '../../core/text.ts';
import { isoTime } from '../../core/time.ts';
import { lasting, passing } from '../../engine/load/hop.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { withHidden } from '../../feature-support/pages.ts';
import { contentOf } from '../../parse/page-content.ts';
import { type ParsedUrl, parseUrl } from '../../url/parse-url.ts';
import { parseWithRoute } from '../../url/routes.ts';
import { seedLineOf } from '../crawl/index.ts';
import { type Fetched, fetchPage, type Refused } from './fetch-page.ts';
import { passGate, withGate } from './gate.ts';
import { SharedBrowser } from './shared-browser.ts';
import type { GetOptions, GotFields, GotPage } from './types.ts';

const PAUSED = passing('paused', 'the crawl is paused, until "treadlight resume"');

// biome-ignore format: a list
const BLANK: Omit<GotFields, 'url' | 'optOuts'> = {
  finalUrl: null, status: null, reason: null, detail: null, fetchedAt: null, hasContent: false, contentType: null,
  charset: null, size: null, title: null, description: null, language: null, canonical: null, rendered: false,
  needsScript: false,
};

function withoutContent(url: string, { reason, detail, reply, optOuts = [] }: Refused, notify: Notify): GotPage {
  const fields = {
    url,
    ...BLANK,
    finalUrl: reply?.url ?? null,
    status: reply?.status ?? null,
    reason,
    detail,
    optOuts,
  };
  const body = (): Promise<Buffer> =>
    Promise.reject(new TreadlightError('not-found', `${url} has no content (${reason}): ${detail}.`));
  return withHidden(fields, { ...contentOf(fields, body, notify), headers: headerObject(reply?.headers ?? []) });
}

async function withContent(url: string, fetched: Fetched, { notify, clock }: CrawlContext): Promise<GotPage> {
  const { url: finalUrl, head, page, rendered, unrendered, optOuts } = fetched;
  const { reader, type, body, parsed } = page;
  const withoutText = (reason: string, detail: string): GotPage => {
    const reply = { ...head, ok: true, url: finalUrl, body, isCached: false } as const;
    return withoutContent(url, { ...lasting(reason, detail), reply, optOuts }, notify);
  };
  if (!reader || !parsed) {
    const name = storableText(type ?? 'of an unknown type', 200);
    return withoutText('content-type', `its body is ${name}, which has no text to read`);
  }
  const { title, description, language, problem } = parsed;
  if (problem && (await reader.text({ bytes: body, charset: parsed.charset })).trim() === '')
    return withoutText(problem.reason, problem.detail);
  const charset = reader.isBinary ? null : parsed.charset;
  const base = (parsed.base !== null && parseUrl(parsed.base, finalUrl)?.url) || finalUrl;
  const fields: GotFields = {
    url,
    ...BLANK,
    ...{ finalUrl, status: head.status, fetchedAt: isoTime(Math.floor(clock.now())), hasContent: true, rendered },
    ...{ contentType: reader.mediaType(type), charset, size: body.length, title, description, language },
    ...(unrendered && { reason: 'unrendered', detail: unrendered }),
    ...problem,
    optOuts,
    needsScript: parsed.needsScript && !rendered,
    canonical: (parsed.canonical && parseUrl(parsed.canonical, base)?.url) || null,
  };
  const content = contentOf({ ...fields, url: finalUrl }, async () => body, notify);
  return withHidden(fields, { ...content, headers: headerObject(head.headers) });
}

export async function getPage(context: CrawlContext, typed: string, options: GetOptions): Promise<GotPage> {
  const target = parseWithRoute(seedLineOf(typed).url) as ParsedUrl;
  const signal = AbortSignal.any([context.closing, ...(options.signal ? [options.signal] : [])]);
  const result = await SharedBrowser.use(context, (shared) =>
    withGate(context, (gate) =>
      passGate(gate, { ...options, target, signal, replyCache: shared.replyCache }, async (worker) => {
        const { settings } = worker.rules;
        return fetchPage(worker, settings.render === 'off' ? null : await shared.renderer(settings), target);
      }),
    ),
  );
  if (result?.ok) return withContent(target.url, result, context);
  options.signal?.throwIfAborted();
  if (!result && context.closing.aborted) throw new TreadlightError('closed', 'The crawl is closed. Open it again.');
  return withoutContent(target.url, result ?? PAUSED, context.notify);
}
