// Notes what a site refuses for each URL, and skips those that refuse the crawl's --purpose.
import { hasPurpose, type Purpose } from '../../core/purposes.ts';
import { headerValue, type ResponseHead } from '../../core/response.ts';
import { URL_KINDS } from '../../core/url-kinds.ts';
import {
  decodeSignals,
  encodeSignals,
  headerSignals,
  isMetaSignal,
  NEVER_READ,
  type PageSignal,
} from '../../parse/opt-outs/page-signals.ts';
import {
  type Refusal,
  refusalsOf,
  refusedBy,
  refusesEveryPath,
  robotsRefusals,
  type SiteSignals,
} from '../../parse/opt-outs/refusals.ts';
import type { VisitOutcome } from '../handler.ts';
import type { Task } from '../host/host-queue.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import { hasSeedRights, skip } from '../rules/crawl-rules.ts';

/** Sitemaps and checked links give no content that could be used. */
export const givesContent = ({ kind }: Pick<Task, 'kind'>): boolean => kind === 'page' || URL_KINDS[kind].isFile;

export function siteSignalsOf(host: LeasedHost, { target }: Pick<Task, 'target'>): SiteSignals {
  const stored = host.origins.get(target.origin)?.stored;
  return { usage: stored?.rules.usage, tdm: stored?.tdm?.rules };
}

function skipIfRefused(refusals: readonly Refusal[], purpose: Purpose | null): VisitOutcome | null {
  const refusal = purpose && refusals.find(({ refused }) => hasPurpose(refused, purpose));
  return refusal ? { ...skip('opt-out', refusal.source), version: 'remove' } : null;
}

/**
 * No reply can lift what robots.txt refuses, so such a URL needs no request.
 * A seed is still fetched for its links, unless the whole site is refused.
 */
export function skipIfRobotsOptsOut(host: LeasedHost, task: Task, purpose: Purpose | null): VisitOutcome | null {
  if (purpose === null || !givesContent(task)) return null;
  const { usage } = siteSignalsOf(host, task);
  if (hasSeedRights(task) && !refusesEveryPath(usage, purpose)) return null;
  return skipIfRefused(robotsRefusals(usage, task.target), purpose);
}

/** The stored signals that a 304 leaves as they are: meta tags, and the headers that it does not repeat. */
function unrepeated(task: Task, { headers }: ResponseHead): PageSignal[] {
  const [, ...signals] = decodeSignals(task.signals);
  return signals.filter((signal) => isMetaSignal(signal) || headerValue(headers, signal[0]) === null);
}

/** A 304 need not repeat a header, so only a whole reply can show whether the site has taken one away. */
export const leavesSignalsInDoubt = (task: Task, notModified: ResponseHead): boolean =>
  task.signals === NEVER_READ || !unrepeated(task, notModified).every(isMetaSignal);

export interface OptOutCheck {
  /** For the URL's row. */
  signals: string | null;
  skipped: VisitOutcome | null;
}

/** Reads a 2xx or a 304. `pageTags` are given if a body was read. */
export function checkOptOuts(
  task: Task,
  site: SiteSignals,
  reply: ResponseHead,
  pageTags: readonly PageSignal[] | undefined,
  purpose: Purpose | null,
): OptOutCheck {
  const kept = reply.status === 304 ? unrepeated(task, reply) : [];
  const tags = pageTags ?? kept.filter(isMetaSignal);
  const signals = [...headerSignals(reply.headers), ...kept.filter((signal) => !isMetaSignal(signal)), ...tags];
  const refusals = signals.length > 0 || site.usage || site.tdm ? refusalsOf(site, task.target, signals) : [];
  const staysUnread = reply.status === 304 && task.signals === NEVER_READ;
  return {
    signals: staysUnread ? NEVER_READ : encodeSignals([refusedBy(refusals), ...signals]),
    skipped: skipIfRefused(refusals, purpose),
  };
}
