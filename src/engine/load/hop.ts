import type { RawResponse } from '../../core/response.ts';
import { storableText } from '../../core/text.ts';
import type { LoadRefusal } from './contract.ts';

/** The answer to one request of a load, before any decoding or redirect. */
export type Hop = { ok: true; response: RawResponse; bytes: number; truncated: boolean } | LoadRefusal;

export interface HopOptions {
  /** Withdraws the request, unless it has been sent. */
  signal: AbortSignal;
  /** Called as the request is sent, if this worker sends it. */
  onSend?: (() => void) | undefined;
}

const refusal =
  (isPassing: boolean) =>
  (reason: string, detail: string): LoadRefusal => ({
    ok: false,
    reason,
    detail: storableText(detail, 500),
    isPassing,
  });

export const passing = refusal(true);
export const lasting = refusal(false);

export const INTERRUPTED = passing('interrupted', 'the request was withdrawn');

export const hopToJson = (hop: Hop): string =>
  JSON.stringify(hop.ok ? { ...hop, response: { ...hop.response, wire: hop.response.wire.toString('base64') } } : hop);

export const hopFromJson = (json: string): Hop =>
  JSON.parse(json, (name, value) => (name === 'wire' ? Buffer.from(value, 'base64') : value));
