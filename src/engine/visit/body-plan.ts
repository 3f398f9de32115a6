import { MAX_SITEMAP_BYTES } from '../../core/limits.ts';
import { headerValue, type ResponseHead } from '../../core/response.ts';
import type { Settings } from '../../core/settings/settings.ts';
import type { BodyPlan } from '../../http/transport.ts';
import { mayBePage, mediaTypeOf } from '../../parse/content-type.ts';
import type { Task } from '../host/host-queue.ts';
import { hasSeedRights } from '../rules/crawl-rules.ts';

const SITEMAP_TYPE = /^(text|application)\/((rss\+|atom\+)?xml|(x-)?gzip)$/;
const SITEMAP_PATH = /sitemap|\.xml(\.gz)?($|\?)/i;

export function isAccepted({ accept }: Settings, type: string | null): boolean {
  const family = `${type?.split('/')[0]}/*`;
  return accept.some((each) => each === type || each === family || each === '*/*');
}

/** Any seed may turn out to be a sitemap or a feed. */
export function mayBeSitemap(task: Task, type: string | null): boolean {
  if (task.kind === 'sitemap') return true;
  return (
    hasSeedRights(task) &&
    type !== 'text/html' &&
    (SITEMAP_TYPE.test(type ?? '') || SITEMAP_PATH.test(task.target.path))
  );
}

/** Decides from a reply's head whether its body is downloaded, and how large it may be. */
export function planBody(settings: Settings, task: Task): (head: ResponseHead) => BodyPlan {
  return ({ status, headers }) => {
    if (status >= 300 || task.kind === 'probe') return { skip: true };
    const type = mediaTypeOf(headerValue(headers, 'content-type'));
    if (mayBeSitemap(task, type)) return { maxBytes: Math.max(MAX_SITEMAP_BYTES, settings.maxSize) };
    return mayBePage(type) || isAccepted(settings, type) ? { maxBytes: settings.maxSize } : { skip: true };
  };
}
