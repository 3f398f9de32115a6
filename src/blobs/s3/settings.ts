import { X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import type { S3ClientConfig } from '@aws-sdk/client-s3';
import { messageOf, TreadlightError } from '../../core/errors.ts';

export interface S3Options {
  /** Any S3-compatible server. The default is that of AWS_ENDPOINT_URL, or else AWS. */
  endpoint?: string;
  /** How long a server may stay silent before the attempt fails. */
  timeoutMs?: number;
}

const DEFAULT_TIMEOUT_MS = 20_000;

function checkedEndpoint(endpoint: string): string {
  if (/^https?:\/\//i.test(endpoint) && URL.canParse(endpoint)) return endpoint;
  const message = 'The S3 endpoint (AWS_ENDPOINT_URL) must be a URL such as https://s3.example.com.';
  throw new TreadlightError('invalid-setting', message);
}

function oneOf<T extends string>(name: string, value: string | undefined, choices: readonly T[]): T | undefined {
  const choice = choices.find((each) => each.toLowerCase() === value?.toLowerCase());
  if (choice || !value) return choice;
  const message = `${name} takes ${choices.join(' or ').toLowerCase()}, not ${JSON.stringify(value)}.`;
  throw new TreadlightError('invalid-setting', message);
}

async function readBundle(path: string): Promise<string> {
  try {
    const pem = await readFile(path.replace(/^~(?=[/\\])/, homedir), 'utf8');
    new X509Certificate(pem);
    return pem;
  } catch (cause) {
    const message = `AWS_CA_BUNDLE (or ca_bundle) must name a file of PEM certificates. ${path} is none: ${messageOf(cause)}`;
    throw new TreadlightError('invalid-setting', message, { cause });
  }
}

/**
 * The client's configuration, from `options`, the environment or the AWS profile, in that order.
 * The JavaScript SDK has no `ca_bundle` or `addressing_style`, which the AWS command line reads from the same files.
 */
export async function readS3Config(
  options: S3Options,
): Promise<S3ClientConfig & { endpoint?: string; region?: string }> {
  const { getProfileName, parseKnownFiles } = await import('@smithy/core/config');
  const profile = (await parseKnownFiles({}))[getProfileName({})] ?? {};
  const { env } = process;
  const bundle = env.AWS_CA_BUNDLE || profile.ca_bundle;
  const endpoint = options.endpoint || env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL;
  const style = oneOf(
    'AWS_S3_ADDRESSING_STYLE (or addressing_style)',
    env.AWS_S3_ADDRESSING_STYLE || profile['s3.addressing_style'],
    ['path', 'virtual', 'auto'],
  );
  const checksums = oneOf(
    'AWS_REQUEST_CHECKSUM_CALCULATION (or request_checksum_calculation)',
    env.AWS_REQUEST_CHECKSUM_CALCULATION || profile.request_checksum_calculation,
    ['WHEN_SUPPORTED', 'WHEN_REQUIRED'],
  );
  // A bundle replaces the default authorities.
  const trust = bundle ? { httpsAgent: { ca: await readBundle(bundle) } } : {};
  const timeoutMs = options.timeoutMs ?? DEFAULT_TIMEOUT_MS;
  return {
    ...(endpoint && { endpoint: checkedEndpoint(endpoint) }),
    region: env.AWS_REGION || env.AWS_DEFAULT_REGION || profile.region,
    forcePathStyle: style === 'path' || (style !== 'virtual' && Boolean(endpoint)),
    expectContinueHeader: false,
    // Not every other server knows AWS's newer checksums. Uploads to those carry Content-MD5.
    requestChecksumCalculation: checksums ?? (endpoint ? 'WHEN_REQUIRED' : 'WHEN_SUPPORTED'),
    responseChecksumValidation: 'WHEN_REQUIRED',
    requestHandler: { connectionTimeout: timeoutMs, socketTimeout: timeoutMs, ...trust },
  };
}
