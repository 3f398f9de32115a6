import { sleep } from '../../core/clock.ts';
import { invalidUsage } from '../../core/errors.ts';
import { readSettings } from '../../core/settings/settings.ts';
import { isoTime, readTime } from '../../core/time.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { readOperatorRules } from '../../store/control/control.ts';
import { hasLiveWorkers, RULES_REACH_WORKERS_MS, shortenWait, writeHostDelay } from '../../store/control/operator.ts';
import { hostnameOf, locatorOf } from '../../store/read/url-keys.ts';
import { type AuditedRequest, auditedRequests, robotsInForce, totalsOf } from './audit.ts';
import type { Audit, HostDelay } from './types.ts';

type Since = string | Date | undefined;

async function politeHostOf(context: CrawlContext, input: string): Promise<string> {
  const hostname = hostnameOf(input);
  return (await locatorOf(await context.database())).unitOf(hostname);
}

const startOf = (context: CrawlContext, since: Since): number | null =>
  since === undefined ? null : readTime('--since', since, context.clock.now(), 'start');

async function delayOf(context: CrawlContext, host: string): Promise<HostDelay> {
  const own = (await readOperatorRules(await context.database())).hostDelays.get(host);
  return { host, delayMs: own ?? (await context.settings()).delay, hasOwnDelay: own !== undefined };
}

export async function* auditLog(
  context: CrawlContext,
  input: string,
  since: Since,
): AsyncGenerator<AuditedRequest, void> {
  yield* auditedRequests(await context.database(), await politeHostOf(context, input), startOf(context, since) ?? 0);
}

export async function audit(context: CrawlContext, input: string, since: Since): Promise<Audit> {
  const start = startOf(context, since);
  const host = await politeHostOf(context, input);
  const db = await context.database();
  return {
    ...(await delayOf(context, host)),
    since: isoTime(start),
    ...(await totalsOf(auditedRequests(db, host, start ?? 0))),
    robots: await robotsInForce(db, host),
  };
}

export async function hostDelays(context: CrawlContext, input?: string): Promise<HostDelay[]> {
  if (input !== undefined) return [await delayOf(context, await politeHostOf(context, input))];
  const own = (await readOperatorRules(await context.database())).hostDelays;
  return [...own.keys()].sort().map((host) => ({ host, delayMs: own.get(host) as number, hasOwnDelay: true }));
}

export async function setHostDelay(context: CrawlContext, input: string, delay: string | 0 | null): Promise<HostDelay> {
  if (delay === undefined) throw invalidUsage('Give a delay such as "20s", or null to clear it.');
  const delayMs = readSettings({ delay }).delay ?? null;
  const host = await politeHostOf(context, input);
  const db = await context.database();
  const before = await delayOf(context, host);
  await writeHostDelay(db, host, delayMs);
  const after = await delayOf(context, host);
  if (after.delayMs >= before.delayMs) return after;
  await shortenWait(db, host, after.delayMs);
  if (await hasLiveWorkers(db)) {
    // A worker that still has the longer delay may be about to release the host with it.
    await sleep(context.clock, RULES_REACH_WORKERS_MS, context.closing);
    if (!context.closing.aborted) await shortenWait(db, host, (await delayOf(context, host)).delayMs);
  }
  return after;
}
