import { MAX_URL_CHARACTERS_PER_PAGE, MAX_URL_LENGTH } from '../../core/limits.ts';
import { type HeaderList, headerValue } from '../../core/response.ts';
import { refreshTarget } from '../../parse/html/metadata.ts';
import type { ParsedDocument } from '../../parse/read-page.ts';
import { FLAG } from '../../policy/candidate.ts';
import { type ParsedUrl, parseLocation, parseUrl } from '../../url/parse-url.ts';
import { parseWithRoute } from '../../url/routes.ts';
import type { VisitContext } from '../handler.ts';
import { type LinkContext, linkContext } from '../visit/link-memory.ts';

const SLASH = 0x2f;
const BACKSLASH = 0x5c;
const HASH = 0x23;
const SPACE = 0x20;
const ROUTE = /^#[/!]/;
const ABSOLUTE = /^https?:\/\//;
const PLAIN_RELATIVE = /^[\w.%~-]/;

/** A backslash counts as a slash, and a tab or a line feed may hide one. */
const mayBeSlash = (code: number): boolean => code === SLASH || code === BACKSLASH || code < SPACE;

/**
 * What a link depends on besides its own text, found without parsing. Null when that is not plain.
 * A path from the root hashes as its whole URL does, so other hosts' links to it are known too.
 */
function contextsOf(base: ParsedUrl, sourceHost: string, weight: number): (href: string) => LinkContext | null {
  const query = base.url.indexOf('?');
  const folderUrl = base.url.slice(0, base.url.lastIndexOf('/', query < 0 ? undefined : query) + 1);
  // A link that is found again under a seed of another priority may move up.
  const absolute = linkContext(`${weight} `);
  const origin = linkContext(`${weight} ${base.origin}`);
  const fromOrigin = linkContext(`${weight} ${base.origin} `);
  const folder = base.url.length > MAX_URL_LENGTH ? null : linkContext(`${weight} ${folderUrl} `);
  // A link to a site's home page counts once from each host, since how many hosts link to a site raises its priority.
  const fromHost = linkContext(`${weight} ${sourceHost} `);
  return (href) => {
    if (href.charCodeAt(0) === SLASH) return href.length > 1 && mayBeSlash(href.charCodeAt(1)) ? fromOrigin : origin;
    if (!ABSOLUTE.test(href)) return PLAIN_RELATIVE.test(href) ? folder : null;
    const path = href.indexOf('/', 'https://'.length);
    return path < 0 || path === href.length - 1 ? fromHost : absolute;
  };
}

export const linkParserOf = ({ renderer }: VisitContext): typeof parseUrl =>
  renderer?.followsRoutes ? parseWithRoute : parseUrl;

export function baseOf({ target }: VisitContext, parsed: ParsedDocument): ParsedUrl {
  return (parsed.base !== null && parseUrl(parsed.base, target.url, parsed.charset)) || target;
}

/** Adds the target of a `Refresh` header to a page's links. Like `Location`, it ignores the page's base. */
function withRefreshLink({ target }: VisitContext, links: readonly string[], headers: HeaderList): readonly string[] {
  const written = refreshTarget(headerValue(headers, 'refresh') ?? '');
  const next = written === null ? null : parseLocation(written, target.url);
  return next ? [next.url, ...links] : links;
}

/** `weak` says that the page brought no new text. */
export function enqueuePageLinks(
  visit: VisitContext,
  parsed: ParsedDocument,
  headers: HeaderList,
  weak: boolean,
): void {
  const { task, rules } = visit;
  const base = baseOf(visit, parsed);
  const contextOf = contextsOf(base, visit.host.name, task.weight);
  const charset = parsed.charset === 'utf-8' ? undefined : parsed.charset;
  const links = withRefreshLink(visit, parsed.links, headers);
  // A hook sees where a link was found, so it may answer differently each time.
  const remembers = !rules.hooks.filter && !rules.hooks.prioritize;
  const plainContextOf = (href: string): LinkContext | null =>
    remembers && !(charset && href.includes('?')) ? contextOf(href) : null;
  const parse = linkParserOf(visit);
  let characters = 0;
  visit.seenLinks.forEachNew(links, plainContextOf, { depth: task.depth + 1, weak }, (href) => {
    if (href.charCodeAt(0) === HASH && parsed.base === null && !(parse !== parseUrl && ROUTE.test(href))) return true;
    const target = parse(href, base.url, charset);
    if (target && target.key !== task.key) visit.enqueue(target).flags = weak ? FLAG.weak : 0;
    characters += target?.url.length ?? 0;
    return characters <= MAX_URL_CHARACTERS_PER_PAGE;
  });
}
