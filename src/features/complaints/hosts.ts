import { sleep } from '../../core/clock.ts';
import { invalidUsage, messageOf, TreadlightError } from '../../core/errors.ts';
import { duration } from '../../core/settings/setting-values.ts';
import { isoTime, readTime } from '../../core/time.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { readOperatorRules } from '../../store/control/control.ts';
import { hasLiveWorkers, RULES_REACH_WORKERS_MS, shortenWait, writeHostDelay } from '../../store/control/operator.ts';
import { hostnameOf, locatorOf } from '../../store/read/url-keys.ts';
import { delayReader, readHostRow } from '../inspect/index.ts';
import { type AuditedRequest, auditedRequests, robotsInForce, totalsOf } from './audit.ts';
import type { Audit, HostDelay } from './types.ts';

type Since = string | Date | undefined;

async function politeHostOf(context: CrawlContext, input: string): Promise<string> {
  const hostname = hostnameOf(input);
  return (await locatorOf(await context.database())).unitOf(hostname);
}

const startOf = (context: CrawlContext, since: Since): number | null =>
  since === undefined ? null : readTime('--since', since, context.clock.now(), 'start');

/** Gives the function that reads a host's delay. */
async function hostDelayReader(context: CrawlContext): Promise<(host: string) => Promise<HostDelay>> {
  const db = await context.database();
  const [{ hostDelays }, { delay }] = [await readOperatorRules(db), await context.settings()];
  const inForceOf = await delayReader(context);
  return async (host) => {
    const delayMs = hostDelays.get(host) ?? delay;
    const inForce = inForceOf(host, await readHostRow(db, host));
    return { host, delayMs, hasOwnDelay: hostDelays.has(host), ...(inForce.delayMs > delayMs && { inForce }) };
  };
}

const delayOf = async (context: CrawlContext, host: string): Promise<HostDelay> =>
  (await hostDelayReader(context))(host);

const inForceMsOf = ({ inForce, delayMs }: HostDelay): number => inForce?.delayMs ?? delayMs;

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
  const read = await hostDelayReader(context);
  const delays: HostDelay[] = [];
  for (const host of [...own.keys()].sort()) delays.push(await read(host));
  return delays;
}

function readDelay(delay: string | 0): number {
  try {
    return duration(delay);
  } catch (error) {
    throw new TreadlightError(
      'invalid-setting',
      `The delay must be ${messageOf(error)}, not ${JSON.stringify(delay)}.`,
    );
  }
}

export async function setHostDelay(context: CrawlContext, input: string, delay: string | 0 | null): Promise<HostDelay> {
  if (delay === undefined) throw invalidUsage('Give a delay such as "20s", or null to clear it.');
  const delayMs = delay === null ? null : readDelay(delay);
  const host = await politeHostOf(context, input);
  const db = await context.database();
  const before = await delayOf(context, host);
  await writeHostDelay(db, host, delayMs);
  const after = await delayOf(context, host);
  if (after.delayMs >= before.delayMs) return after;
  await shortenWait(db, host, inForceMsOf(after));
  if (await hasLiveWorkers(db)) {
    // A worker that still has the longer delay may be about to release the host with it.
    await sleep(context.clock, RULES_REACH_WORKERS_MS, context.closing);
    if (!context.closing.aborted) await shortenWait(db, host, inForceMsOf(await delayOf(context, host)));
  }
  return after;
}
