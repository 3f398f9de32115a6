// Enqueues what pages and assets need, and notes who needs it.
import { mediaTypeOf } from '../../../core/content-type.ts';
import type { LoadNote } from '../../../core/record.ts';
import { headerValue, type ResponseHead } from '../../../core/response.ts';
import type { PageStep, VisitContext, VisitOutcome } from '../../../engine/handler.ts';
import type { Loaded } from '../../../engine/load/contract.ts';
import { chainOf } from '../../../engine/visit/redirect.ts';
import { decodeText, detectCharset } from '../../../parse/charset.ts';
import { cssCharset } from '../../../parse/css/references.ts';
import { findCssRequisites, findRequisites, type Requisite } from '../../../parse/dom/requisites.ts';
import { domainOf, hostOf } from '../../../url/host.ts';
import { type ParsedUrl, parseUrl, withoutQuery } from '../../../url/parse-url.ts';
import { USES, variantOf } from '../tables/uses.ts';

/** Style sheets may import each other without end. */
const MAX_NESTING = 10;
/** A note's URL of this length may have been cut. */
const LONGEST_NOTED_URL = 500;
/** How the browser notes a request for what it does not need in order to run a page's scripts. */
const UNSENT_ASSET = /^(?:image|font|media|manifest|texttrack) requests/;

type Used = Pick<Loaded, 'target'> & Partial<Loaded>;

export function recordUses(visit: VisitContext, used: readonly Used[], replaces = false): void {
  const { host, key, cycle } = visit.task;
  const { politeBy } = visit.rules.settings;
  const uses = used.map(({ target, body }) => ({
    host: hostOf(target.hostname, politeBy),
    key: target.key,
    variant: variantOf(body),
  }));
  visit.record(USES, { host, key, cycle, at: Math.floor(visit.clock.now()), uses, replaces });
}

const warn = ({ notify, task }: VisitContext, loss: string): void =>
  notify({ level: 'warning', code: 'page-limit', message: `${task.url}: ${loss}.` });

/** A page's frame is a link too, and needs no second way in if the crawl is sure to follow that. */
function isFollowed({ task, target, rules }: VisitContext, frame: ParsedUrl): boolean {
  const inScope = frame.origin === target.origin && rules.settings.scope !== 'path';
  return task.kind === 'page' && !rules.rejectionOf(frame, { kind: 'page', depth: task.depth + 1, flags: 0 }, inScope);
}

function enqueueRequisites(visit: VisitContext, found: readonly Requisite[]): void {
  const { task } = visit;
  const nesting = (chainOf(task).nesting ?? (task.kind === 'page' ? -1 : 0)) + 1;
  if (found.length > 0 && nesting > MAX_NESTING) {
    warn(visit, `it lies ${MAX_NESTING} assets away from a page, so those that it names are left out`);
    return;
  }
  const used: Used[] = [];
  for (const { url, isFrame } of found) {
    const target = parseUrl(url);
    if (!target || target.key === visit.target.key) continue;
    // A frame from another site is as a rule an advertisement or a player, which would not work in an archive.
    if (isFrame && domainOf(target.hostname) !== domainOf(visit.target.hostname)) continue;
    used.push({ target });
    const candidate = isFrame && isFollowed(visit, target) ? null : visit.enqueueOnce(target, 'asset');
    if (candidate && nesting > 0) candidate.chain = { keys: [], newCookie: false, nesting };
  }
  recordUses(visit, used);
}

export const onPage: PageStep = (visit, html, onLimit) => {
  const found = findRequisites(html, visit.target.url, onLimit);
  return {
    comparable: () => JSON.stringify(found.map(({ url }) => parseUrl(url)?.key)),
    apply: () => enqueueRequisites(visit, found),
  };
};

/** For a style sheet, and for a frame that is no page of the crawl. */
export async function enqueueNested(
  visit: VisitContext,
  { headers }: ResponseHead,
  readBody: () => Promise<Buffer | undefined>,
): Promise<void> {
  const { task, target } = visit;
  const header = headerValue(headers, 'content-type');
  const type = mediaTypeOf(header);
  const isHtml = type?.includes('html') ?? false;
  const isCss = type === 'text/css' || (!isHtml && withoutQuery(target.path).endsWith('.css'));
  const body = isCss || (isHtml && task.kind === 'asset') ? await readBody() : undefined;
  if (!body) return;
  const text = decodeText(body, isCss ? cssCharset(body, header) : detectCharset(body, 'html', header));
  enqueueRequisites(
    visit,
    (isCss ? findCssRequisites : findRequisites)(text, target.url, (loss) => warn(visit, loss)),
  );
}

/** The images and fonts that a rendered page asked for. Its scripts may have named them without putting them in it. */
export function enqueueUnsent(visit: VisitContext, { loads }: VisitOutcome): void {
  const notes: LoadNote[] = JSON.parse(loads ?? '[]');
  const unsent = notes.filter(({ refused, detail }) => refused === 'not-needed' && UNSENT_ASSET.test(detail ?? ''));
  enqueueRequisites(
    visit,
    unsent.flatMap(({ url }) => (url.length < LONGEST_NOTED_URL ? { url, isFrame: false } : [])),
  );
}
