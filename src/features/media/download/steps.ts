import type { VisitSteps } from '../../../engine/extension.ts';
import type { PageStep, ResourceHandler, VisitContext } from '../../../engine/handler.ts';
import { type FoundMedia, findMedia, type MediaKind } from '../../../parse/dom/embedded.ts';
import type { Sql } from '../../../store/database.ts';
import { hostOf } from '../../../url/host.ts';
import { parseUrl } from '../../../url/parse-url.ts';
import type { Use } from '../tables/uses.ts';
import { isMediaFile, PAGE_USES } from '../tables/write-media.ts';
import { Download } from './download.ts';

function enqueueMedia(visit: VisitContext, found: readonly FoundMedia[]): void {
  const { task, rules } = visit;
  const uses = new Map<string, Use>();
  for (const { url, alt, caption } of found) {
    const target = parseUrl(url);
    if (!target || target.key === task.key || uses.has(target.key)) continue;
    visit.enqueueOnce(target, 'media');
    uses.set(target.key, { host: hostOf(target.hostname, rules.settings.politeBy), key: target.key, alt, caption });
  }
  visit.record(PAGE_USES, { host: task.host, key: task.key, uses: [...uses.values()] });
}

/** With --media, each page is searched for media of these kinds, and they are downloaded. */
export function mediaSteps(kinds: readonly MediaKind[], sql: Sql): VisitSteps {
  const onPage: PageStep = (visit, html, onLimit) => {
    const found = findMedia(html, visit.target.url, kinds, onLimit);
    return {
      comparable: () => JSON.stringify(found.map((item) => ({ ...item, url: parseUrl(item.url)?.key ?? item.url }))),
      apply: () => enqueueMedia(visit, found),
    };
  };
  const media: ResourceHandler = {
    async visit(visit) {
      const { contentHash } = visit.task;
      return new Download(visit, contentHash !== null && (await isMediaFile(sql, contentHash))).run();
    },
  };
  return { handlers: { media }, onPage };
}
