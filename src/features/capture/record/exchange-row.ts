// Turns what happened on the wire into a row of `exchanges`.
import { hash as digest } from 'node:crypto';
import type { BodyRecord } from '../../../blobs/contract.ts';
import { bodyToStore } from '../../../blobs/warc/body-to-store.ts';
import { MAX_SITEMAP_BYTES } from '../../../core/limits.ts';
import { maskSecrets } from '../../../core/settings/secrets.ts';
import type { Transcript } from '../../../engine/recorder.ts';
import { decodeBody } from '../../../http/codecs/decode-body.ts';
import { isRetryable } from '../../../policy/retry.ts';
import { encodeHead, hasContent, type NewExchange } from '../tables/exchanges.ts';
import { variantOf } from '../tables/uses.ts';

export type KeptBody = Pick<NewExchange, 'hash' | 'size' | 'body'> & { truncated: boolean };

let serial = 0;

/** A header is a secret by the same rule as a --header value in the stored settings. */
function withoutSecrets(requestHead: string): string {
  return requestHead
    .split('\r\n')
    .map((line, i) => (i === 0 ? line : maskSecrets('header', line)))
    .join('\r\n');
}

/** The body that came. One that cannot be decoded within `maxSize` is left out, and counts as truncated. */
export function bodyOf({ target, startedAt, purpose, result }: Transcript, maxSize: number): KeptBody {
  const { response, address } = result;
  const decoded = decodeBody(response, purpose === 'sitemap' ? Math.max(maxSize, MAX_SITEMAP_BYTES) : maxSize);
  const isLost = result.skipped || decoded.tooLarge || decoded.unreadable;
  const truncated = isLost || result.truncated || decoded.damaged;
  if (isLost || decoded.body.length === 0) return { hash: null, size: 0, body: null, truncated };
  const hash = digest('sha256', decoded.body, 'hex');
  const stored = bodyToStore(response, decoded, truncated);
  const body: BodyRecord = {
    url: target.url,
    fetchedAt: startedAt,
    address,
    hash,
    head: response,
    truncated,
    body: stored,
  };
  return { hash, size: decoded.body.length, body, truncated };
}

/** `keepsVersion` says that the URL has content, which stays unless new content comes or the commit removes it. */
export function exchangeRow(transcript: Transcript, kept: KeptBody, keepsVersion: boolean): NewExchange {
  const { host, target, startedAt, cycle, purpose, body, result } = transcript;
  const { status } = result.response;
  const truncated = Number(kept.truncated);
  const isLasting = status >= 300 && status !== 304 && !isRetryable(status) && !keepsVersion;
  serial = (serial + 1) % 2 ** 31;
  return {
    ...{ ...kept, host, key: target.key, startedAt, serial, cycle, purpose, status, truncated },
    variant: variantOf(body),
    url: target.url,
    address: result.address,
    protocol: result.protocol,
    requestHead: withoutSecrets(result.requestHead),
    requestBody: body ?? null,
    responseHead: encodeHead(result.response),
    replaces: hasContent({ status, truncated }) || isLasting ? 'all' : 'all-but-content',
  };
}
