import { headerValue } from '../../core/response.ts';
import type { FetchResult } from '../../http/transport.ts';

const CHALLENGE = 'answered 202, which is a challenge or a promise, and no content';
const RANGE_FROM_START = /^bytes[ =]\s*0-(\d+)\/(\d+)$/i;

export type Received = Pick<FetchResult & { ok: true }, 'response' | 'bytes' | 'skipped' | 'truncated'>;

/** Says why a 2xx reply only stands in for what was asked for, as a firewall's challenge does. Null if it does not. */
export function describeStandIn({ response, bytes, skipped, truncated }: Received): string | null {
  if (response.status === 202) return CHALLENGE;
  if (response.status !== 206) return null;
  const [, last, length] = RANGE_FROM_START.exec(headerValue(response.headers, 'content-range')?.trim() ?? '') ?? [];
  const isWhole = Number(last) + 1 === Number(length) && (skipped || truncated || bytes === Number(length));
  return isWhole ? null : 'answered 206 with only a part of the body';
}

/** Whether an outcome's detail blames a 202. A deferred URL was never requested, so it has no status to tell that by. */
export const blamesChallenge = (detail: string | null): boolean => detail?.includes(CHALLENGE) ?? false;
