import { type HeaderList, headerValue } from '../../core/response.ts';
import { refreshTarget } from '../../parse/html/metadata.ts';
import type { ParsedDocument } from '../../parse/read-page.ts';
import { parseLocation } from '../../url/parse-url.ts';
import type { Task } from '../host/host-queue.ts';

/** Adds the target of a `Refresh` header to a page's links. Like `Location`, it ignores the page's base. */
export function withRefreshLink(parsed: ParsedDocument, task: Task, headers: HeaderList): ParsedDocument {
  const written = refreshTarget(headerValue(headers, 'refresh') ?? '');
  const target = written === null ? null : parseLocation(written, task.requestUrl?.url ?? task.url);
  return target ? { ...parsed, links: [target.url, ...parsed.links] } : parsed;
}
