import { codeOf, messageOf } from '../core/errors.ts';
import type { FailureKind } from './transport.ts';

const LOCAL_CODES = new Set(['EMFILE', 'ENFILE', 'ENOBUFS', 'ENOMEM', 'EADDRINUSE', 'EADDRNOTAVAIL', 'EAGAIN']);
const MAX_DETAIL_LENGTH = 200;

/** Why a step of an exchange failed. Failures are routine, so this carries no stack trace. */
export class Failure {
  readonly kind: FailureKind;
  readonly detail: string;

  constructor(kind: FailureKind, detail: string) {
    this.kind = kind;
    // A detail can quote a certificate or a reply, and ends up on terminals.
    this.detail = detail.slice(0, MAX_DETAIL_LENGTH).replace(/[^ -~]+/g, ' ');
  }
}

/** `error` as a failure of the given kind, unless it shows that this machine ran out of something. */
export function failureFrom(error: unknown, kind: FailureKind): Failure {
  if (error instanceof Failure) return error;
  return new Failure(LOCAL_CODES.has(codeOf(error)) ? 'local' : kind, messageOf(error));
}

/** Whether a request that failed in this way is simply made again, at no cost to its URL or its host. */
export const isFreeToRepeat = (kind: FailureKind): boolean =>
  kind === 'aborted' || kind === 'stale-connection' || kind === 'http2';
