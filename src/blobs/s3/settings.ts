import { X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { messageOf, TreadlightError } from '../../core/errors.ts';

/** What the environment, or else the AWS profile, says. */
export interface S3Settings {
  endpoint: string | undefined;
  region: string | undefined;
  addressingStyle: 'path' | 'virtual' | 'auto' | undefined;
  checksums: 'WHEN_SUPPORTED' | 'WHEN_REQUIRED' | undefined;
  /** The only authorities to trust, in PEM. */
  authorities: string | undefined;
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

/** The JavaScript SDK has no `ca_bundle` or `addressing_style`, which the AWS command line reads from the same files. */
export async function readS3Settings(): Promise<S3Settings> {
  const { getProfileName, parseKnownFiles } = await import('@smithy/core/config');
  const profile = (await parseKnownFiles({}))[getProfileName({})] ?? {};
  const { env } = process;
  const bundle = env.AWS_CA_BUNDLE || profile.ca_bundle;
  return {
    endpoint: env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL,
    region: env.AWS_REGION || env.AWS_DEFAULT_REGION || profile.region,
    addressingStyle: oneOf(
      'AWS_S3_ADDRESSING_STYLE (or addressing_style)',
      env.AWS_S3_ADDRESSING_STYLE || profile['s3.addressing_style'],
      ['path', 'virtual', 'auto'],
    ),
    checksums: oneOf(
      'AWS_REQUEST_CHECKSUM_CALCULATION (or request_checksum_calculation)',
      env.AWS_REQUEST_CHECKSUM_CALCULATION || profile.request_checksum_calculation,
      ['WHEN_SUPPORTED', 'WHEN_REQUIRED'],
    ),
    authorities: bundle ? await readBundle(bundle) : undefined,
  };
}
