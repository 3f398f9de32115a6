import { MAX_URL_CHARACTERS_PER_PAGE, MAX_URL_LENGTH } from '../../core/limits.ts';
import type { ParsedDocument } from '../../parse/read-page.ts';
import { type Candidate, FLAG } from '../../policy/candidate.ts';
import { hostOf } from '../../url/host.ts';
import { type ParsedUrl, parseUrl } from '../../url/parse-url.ts';
import type { Task } from '../host/host-queue.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import type { WorkerState } from '../worker/worker-state.ts';
import { type LinkContext, linkContext } from './link-memory.ts';

const SLASH = 0x2f;
const BACKSLASH = 0x5c;
const HASH = 0x23;
const SPACE = 0x20;
const ABSOLUTE = /^https?:\/\//;
const PLAIN_RELATIVE = /^[\w.%~-]/;

/** Offers a URL to the frontier. It is judged, and given its rank, at the next commit. */
export function enqueueUrl(
  worker: WorkerState,
  source: LeasedHost,
  target: ParsedUrl,
  from: Pick<Candidate, 'depth' | 'foundOn' | 'weight'>,
): Candidate {
  const candidate: Candidate = {
    host: hostOf(target.hostname, worker.rules.settings.politeBy),
    key: target.key,
    url: target.url,
    kind: 'page',
    depth: from.depth,
    foundOn: from.foundOn,
    flags: 0,
    weight: from.weight,
    rank: 0,
  };
  worker.commitBuffer.entries.links.push({ target, candidate, source });
  return candidate;
}

/** A backslash counts as a slash, and a tab or a line feed may hide one. */
const mayBeSlash = (code: number): boolean => code === SLASH || code === BACKSLASH || code < SPACE;

/**
 * What a link depends on besides its own text, found without parsing. Null when that is not plain.
 * A path from the root hashes as its whole URL does, so other hosts' links to it are known too.
 */
function contextsOf(base: ParsedUrl, source: LeasedHost, weight: number): (href: string) => LinkContext | null {
  const query = base.url.indexOf('?');
  const folderUrl = base.url.slice(0, base.url.lastIndexOf('/', query < 0 ? undefined : query) + 1);
  // A link that is found again under a seed of another priority may move up.
  const absolute = linkContext(`${weight} `);
  const origin = linkContext(`${weight} ${base.origin}`);
  const fromOrigin = linkContext(`${weight} ${base.origin} `);
  const folder = base.url.length > MAX_URL_LENGTH ? null : linkContext(`${weight} ${folderUrl} `);
  // A link to a site's home page counts once from each host, since how many hosts link to a site raises its priority.
  const fromHost = linkContext(`${weight} ${source.name} `);
  return (href) => {
    if (href.charCodeAt(0) === SLASH) return href.length > 1 && mayBeSlash(href.charCodeAt(1)) ? fromOrigin : origin;
    if (!ABSOLUTE.test(href)) return PLAIN_RELATIVE.test(href) ? folder : null;
    const path = href.indexOf('/', 'https://'.length);
    return path < 0 || path === href.length - 1 ? fromHost : absolute;
  };
}

export function baseOf(task: Task, parsed: ParsedDocument): ParsedUrl {
  const page = task.requestUrl ? (parseUrl(task.requestUrl.url) as ParsedUrl) : task.target;
  return (parsed.base !== null && parseUrl(parsed.base, page.url, parsed.charset)) || page;
}

/** `weak` says that the page brought no new text. Call this together with `finish`, so that one commit takes both. */
export function enqueuePageLinks(
  worker: WorkerState,
  host: LeasedHost,
  task: Task,
  parsed: ParsedDocument,
  weak: boolean,
): void {
  const base = baseOf(task, parsed);
  const contextOf = contextsOf(base, host, task.weight);
  const charset = parsed.charset === 'utf-8' ? undefined : parsed.charset;
  const from = { depth: task.depth + 1, foundOn: task.url, weight: task.weight };
  // A hook sees where a link was found, so it may judge each sighting differently.
  const remembers = !worker.rules.hooks.filter && !worker.rules.hooks.prioritize;
  const plainContextOf = (href: string): LinkContext | null =>
    remembers && !(charset && href.includes('?')) ? contextOf(href) : null;
  let characters = 0;
  worker.links.forEachNew(parsed.links, plainContextOf, { depth: from.depth, weak }, (href) => {
    if (href.charCodeAt(0) === HASH && parsed.base === null) return true;
    const target = parseUrl(href, base.url, charset);
    if (target && target.key !== task.key) enqueueUrl(worker, host, target, from).flags = weak ? FLAG.weak : 0;
    characters += target?.url.length ?? 0;
    return characters <= MAX_URL_CHARACTERS_PER_PAGE;
  });
}
