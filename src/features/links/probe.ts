// A probe requests a URL once, and stores nothing. It reads only a style sheet's body, for the URLs that it names.
import { mediaTypeOf } from '../../core/content-type.ts';
import { headerValue, type RawResponse, type ResponseHead } from '../../core/response.ts';
import type { ResourceHandler, VisitContext } from '../../engine/handler.ts';
import { skip } from '../../engine/rules/crawl-rules.ts';
import { chainOf } from '../../engine/visit/redirect.ts';
import { decodeBody } from '../../http/codecs/decode-body.ts';
import { decodeCss } from '../../parse/css/references.ts';
import { findCssRequisites } from '../../parse/dom/requisites.ts';
import { parseUrl } from '../../url/parse-url.ts';

/** Probes count against no budget, so this is what ends an endless chain of imports. */
const MAX_NESTING = 4;

const isStyleSheet = ({ headers }: ResponseHead): boolean =>
  mediaTypeOf(headerValue(headers, 'content-type')) === 'text/css';

function enqueueAssetsOf(visit: VisitContext, sheet: RawResponse, isCut: boolean): void {
  const { task, target, rules } = visit;
  const onLimit = (loss: string): void =>
    visit.notify({ level: 'warning', code: 'page-limit', message: `${task.url}: ${loss}.` });
  const nesting = (chainOf(task).nesting ?? 0) + 1;
  const { body, tooLarge, damaged } = decodeBody(sheet, rules.settings.maxSize);
  if (isCut || tooLarge || damaged)
    return void onLimit('it is cut short or larger than --max-size, so its URLs are not checked');
  const css = decodeCss(body, sheet.headers);
  const assets = findCssRequisites(css, target.url, onLimit).flatMap(({ url }) => parseUrl(url) ?? []);
  if (nesting > MAX_NESTING && assets.length > 0)
    return void onLimit('it is imported too deeply, so its URLs are not checked');
  for (const asset of assets) {
    const candidate = asset.key === task.key ? null : visit.enqueueOnce(asset, 'probe');
    if (candidate) candidate.chain = { keys: [], newCookie: false, nesting };
  }
}

export const probe: ResourceHandler = {
  async visit(visit) {
    const { maxSize } = visit.rules.settings;
    const reply = await visit.fetch({
      plan: (head) => (isStyleSheet(head) ? { maxBytes: maxSize, keepStart: true } : { skip: true }),
      statusOnly: true,
    });
    if (!reply.ok) return reply.result;
    if (isStyleSheet(reply.response)) enqueueAssetsOf(visit, reply.response, reply.truncated);
    return { ...skip('checked', 'it answers, and --check-links keeps nothing of it'), isBodyUnread: true };
  },
};
