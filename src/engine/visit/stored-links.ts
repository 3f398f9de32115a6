import { headerValue, headerValues } from '../../core/response.ts';
import { fetchesAssets } from '../../features/media/download/kinds.ts';
import { kindOf, mediaTypeOf } from '../../parse/content-type.ts';
import { readPage, robotsDirectives } from '../../parse/read-page.ts';
import { parseUrl } from '../../url/parse-url.ts';
import type { Task } from '../host/host-queue.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import type { WorkerState } from '../worker/worker-state.ts';
import { enqueuePageLinks } from './links.ts';
import { readStored } from './read-stored.ts';
import { enqueueRedirect } from './redirect.ts';
import { withRefreshLink } from './refresh-header.ts';
import { hasNoNewText } from './traps.ts';

/** Passes on the links and media of a page's current version. False when its body cannot be read. */
export async function enqueueStoredLinks(worker: WorkerState, host: LeasedHost, task: Task): Promise<boolean> {
  const { settings } = worker.rules;
  const embedding = fetchesAssets(settings) ? await import('../../features/media/download/embeds.ts') : null;
  const stored = await readStored(worker, task);
  if (!stored) return false;
  const { body, headers } = stored;
  const type = headerValue(headers, 'content-type');
  const kind = kindOf(mediaTypeOf(type), body);
  if (kind === 'other') return true;
  const parsed = readPage(body, kind, type);
  const { nofollow } = robotsDirectives(headerValues(headers, 'x-robots-tag'));
  if (!parsed.nofollow && !nofollow) {
    const isWeak = kind === 'html' && hasNoNewText(host, task, parsed);
    enqueuePageLinks(worker, host, task, withRefreshLink(parsed, task, headers), isWeak);
  }
  if (kind === 'html')
    embedding?.enqueueEmbeds(worker, host, task, embedding.embedsOf(settings, task, body, parsed.charset));
  return true;
}

/** A URL that was fetched has got a shorter path, or has become a seed. What it leads to is offered again. */
export async function relink(worker: WorkerState, host: LeasedHost, task: Task): Promise<void> {
  const next = task.outcome === 'redirect' && task.redirectTo !== null ? parseUrl(task.redirectTo) : null;
  if (next) enqueueRedirect(worker, host, task, next, false);
  else if (task.kind === 'page') await enqueueStoredLinks(worker, host, task);
  host.queue.take(task);
  host.refill ||= 'if-low';
  worker.commitBuffer.entries.marks.push({ host: task.host, key: task.key, strikes: 0, done: 1 });
}
