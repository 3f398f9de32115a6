import type { Settings } from '../../../core/settings/settings.ts';
import type { Task } from '../../../engine/host/host-queue.ts';
import type { LeasedHost } from '../../../engine/host/leased-host.ts';
import { linkContext } from '../../../engine/visit/link-memory.ts';
import { enqueueUrl } from '../../../engine/visit/links.ts';
import type { WorkerState } from '../../../engine/worker/worker-state.ts';
import { decodeText } from '../../../parse/charset.ts';
import { type FoundMedia, findAssets, findMedia } from '../../../parse/dom/embedded.ts';
import type { OnLimit } from '../../../parse/dom/walk-html.ts';
import { hostOf } from '../../../url/host.ts';
import { type ParsedUrl, parseUrl } from '../../../url/parse-url.ts';
import type { Use } from '../tables/uses.ts';

/** What a page loads, as far as the crawl's settings ask. */
export interface Embeds {
  media: FoundMedia[];
  assets: string[];
}

export function embedsOf(
  { media, checkLinks }: Settings,
  task: Task,
  body: Buffer,
  charset: string,
  onLimit?: OnLimit,
): Embeds {
  const html = decodeText(body, charset);
  const url = task.requestUrl?.url ?? task.url;
  return {
    media: media.length > 0 ? findMedia(html, url, media, onLimit) : [],
    assets: checkLinks ? findAssets(html, url, onLimit) : [],
  };
}

/** A form that is equal for pages that load the same, however their URLs are spelt. */
export function comparableEmbeds({ media, assets }: Embeds): string {
  const keyOf = (url: string): string => parseUrl(url)?.key ?? url;
  return JSON.stringify([media.map((item) => ({ ...item, url: keyOf(item.url) })), [...new Set(assets.map(keyOf))]]);
}

/** Call this together with `finish`, so that a page and its tags are in one commit. */
export function enqueueEmbeds(worker: WorkerState, host: LeasedHost, task: Task, { media, assets }: Embeds): void {
  const { settings } = worker.rules;
  const from = { depth: task.depth + 1, foundOn: task.url, weight: task.weight };
  const enqueueAs = (kind: 'media' | 'probe', url: string): ParsedUrl | null => {
    const target = parseUrl(url);
    if (!target || target.key === task.key) return null;
    if (worker.links.isNew(linkContext(`${kind} `), target.key, from.depth, false))
      enqueueUrl(worker, host, target, from).kind = kind;
    return target;
  };
  const uses = new Map<string, Use>();
  for (const { url, alt, caption } of media) {
    const target = enqueueAs('media', url);
    if (!target || uses.has(target.key)) continue;
    uses.set(target.key, { host: hostOf(target.hostname, settings.politeBy), key: target.key, alt, caption });
  }
  for (const url of assets) enqueueAs('probe', url);
  if (settings.media.length > 0)
    worker.commitBuffer.addUses({ host: task.host, key: task.key, uses: [...uses.values()] });
}
