import { kindOf, mediaTypeOf } from '../../content/content-type.ts';
import { decodeBody } from '../../content/decode-body.ts';
import { readPage, robotsDirectives } from '../../content/read-page.ts';
import { codeOf } from '../../model/errors.ts';
import { headerValue, headerValues } from '../../model/response.ts';
import { locateBody } from '../../store/frontier/contents.ts';
import { parseTarget } from '../../url/target.ts';
import type { HeldHost } from '../host/held-host.ts';
import type { Task } from '../host/host-queue.ts';
import type { WorkerState } from '../worker/worker-state.ts';
import { offerPageLinks } from './links.ts';
import { offerRedirect } from './redirect.ts';

const LARGEST_STORED_BODY = 2 ** 30;

/** Passes on the links of a page's current version. False when its body cannot be read. */
export async function offerStoredLinks(worker: WorkerState, host: HeldHost, task: Task): Promise<boolean> {
  const place = task.contentHash === null ? undefined : await locateBody(worker.db, task.contentHash);
  if (!place) return false;
  try {
    const response = await (await worker.parts.blobs(place.tier)).read(place);
    const { body } = decodeBody(response, LARGEST_STORED_BODY);
    const type = headerValue(response.headers, 'content-type');
    if (kindOf(mediaTypeOf(type), body) !== 'html') return true;
    const facts = readPage(body, 'html', type);
    const { nofollow } = robotsDirectives(headerValues(response.headers, 'x-robots-tag'));
    if (!facts.nofollow && !nofollow) offerPageLinks(worker, host, task, facts, false);
    return true;
  } catch (error) {
    if (codeOf(error) !== 'body-unreadable') throw error;
    return false;
  }
}

/** A URL that was fetched has got a shorter path, or has become a seed. What it leads to is offered again. */
export async function relink(worker: WorkerState, host: HeldHost, task: Task): Promise<void> {
  const next = task.outcome === 'redirect' && task.redirectTo !== null ? parseTarget(task.redirectTo) : null;
  if (next) offerRedirect(worker, host, task, next, false);
  else if (task.kind === 'page') await offerStoredLinks(worker, host, task);
  host.queue.take(task);
  host.refill ||= 'if-low';
  worker.ledger.entries.marks.push({ host: task.host, key: task.key, strikes: 0, done: 1 });
}
