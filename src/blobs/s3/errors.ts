import { codeOf, type ErrorCode, messageOf, TreadlightError } from '../../core/errors.ts';
import { type S3Address, urlOf } from './client.ts';

const FULL = /Quota|StorageFull/;
/** 4xx errors that a retry may get past. */
const TRANSIENT_NAMES = new Set(['RequestTimeout', 'IncompleteBody', 'NoSuchUpload', 'BadDigest']);
const TRANSIENT_STATUSES = new Set([408, 409, 429]);
const KEYS = 'AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE';
/** Node's codes for a certificate that does not verify. */
const UNTRUSTED = /^(UNABLE_TO_|CERT_|ERR_TLS_CERT_|INVALID_(CA|PURPOSE)$)|SELF_SIGNED/;

/** 0 if no answer came. */
export const statusOf = (error: unknown): number =>
  (error as { $metadata?: { httpStatusCode?: number } }).$metadata?.httpStatusCode ?? 0;

/** `missing` is the code for an object that is not there, or not as it was. */
export function s3Error(cause: unknown, address: S3Address, missing: ErrorCode = 'body-unreadable'): TreadlightError {
  if (cause instanceof TreadlightError) return cause;
  const { name = '' } = cause as { name?: string };
  const status = statusOf(cause);
  const url = urlOf(address);
  const detail = messageOf(cause)
    .replace(/\p{Cc}+/gu, ' ')
    .slice(0, 200);
  const error = (code: ErrorCode, message: string): TreadlightError => new TreadlightError(code, message, { cause });

  if (UNTRUSTED.test(codeOf(cause))) {
    const remedy =
      codeOf(cause) === 'ERR_TLS_CERT_ALTNAME_INVALID'
        ? 'Check the endpoint, and AWS_S3_ADDRESSING_STYLE.'
        : 'If a private authority signed it, name its PEM file in AWS_CA_BUNDLE.';
    return error('store-unusable', `The certificate of the server for ${url} is not trusted (${detail}). ${remedy}`);
  }
  if (/wrong version number|packet length too long/.test(detail)) {
    return error('store-unusable', `The server for ${url} does not speak TLS. Check the endpoint's scheme and port.`);
  }
  if (name === 'InvalidObjectState') {
    const object = `--bucket ${address.Bucket} --key ${shellWord(address.Key)}`;
    const command = `aws s3api restore-object ${object} --restore-request Days=7`;
    return error('body-unreadable', `${url} is in an archive storage class. Restore it, then try again: ${command}`);
  }
  if (name === 'NoSuchBucket') {
    return error('store-unusable', `There is no S3 bucket named ${address.Bucket}. Create it, or correct the name.`);
  }
  if (name === 'NoSuchKey') return error(missing, `There is no object at ${url}. Check the name, or put it there.`);
  if (status === 416) return error(missing, `${url} is shorter than it was. Restore it from a backup.`);
  if (status === 412) return error('store-unavailable', `${url} changed while it was being read. Try again.`);
  if (status === 507 || FULL.test(name)) {
    return error('storage-full', `S3 has no room for ${url} (${name}). Free some space, or raise the quota.`);
  }
  if (name === 'CredentialsProviderError') return error('store-unusable', `No credentials for ${url}. Set ${KEYS}.`);
  if (status === 401 || status === 403 || name === 'ExpiredToken') {
    return error('store-unusable', `S3 refused the credentials for ${url} (${name}). Check ${KEYS}, and their rights.`);
  }
  const isRefusal = (status >= 300 && status < 500) || status === 501;
  if (isRefusal && !TRANSIENT_STATUSES.has(status) && !TRANSIENT_NAMES.has(name)) {
    const remedy = 'Check the endpoint, region, addressing style and storage class.';
    return error('store-unusable', `S3 refused a request for ${url} (${status}: ${detail}). ${remedy}`);
  }
  return error('store-unavailable', `S3 is not serving ${url} (${detail}). Check that it is up, and try again.`);
}

function shellWord(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
