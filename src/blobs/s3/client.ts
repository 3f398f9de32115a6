import type { ListObjectsV2Request, S3, S3ClientConfig } from '@aws-sdk/client-s3';
import { TreadlightError } from '../../core/errors.ts';
import { readS3Config, type S3Options } from './settings.ts';

/** Spelled as the SDK's commands take it. */
export interface S3Address {
  Bucket: string;
  Key: string;
}

export const S3_RETRIES = 2;
const DEFAULT_REGION = 'us-east-1';
const QUIET_SDK = 'AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED';

/** The key is taken as typed, with no percent-decoding, as the AWS command line takes it. It may be empty. */
export function parseS3Url(url: string): S3Address {
  const match = /^s3:\/\/([\w.-]+)(?:\/(\P{Cc}*))?$/iu.exec(url);
  if (match) return { Bucket: match[1] as string, Key: match[2] ?? '' };
  // The URL is not repeated, since a wrong one may hold a key.
  const message = 'An S3 URL looks like s3://bucket/path. Keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.';
  throw new TreadlightError('invalid-setting', message);
}

/** Like `parseS3Url`, for a folder: the key is empty or ends in a slash. */
export function parseS3Prefix(url: string): S3Address {
  const { Bucket, Key } = parseS3Url(url);
  return { Bucket, Key: Key === '' || Key.endsWith('/') ? Key : `${Key}/` };
}

export function urlOf(address: S3Address): string {
  return `s3://${address.Bucket}/${address.Key}`;
}

/** Makes no request to S3. The caller uses the client for one bucket, and destroys it. */
export async function createS3Client(options: S3Options): Promise<S3> {
  const { region, ...config } = await readS3Config(options);
  const current = { region: region || (config.endpoint ? DEFAULT_REGION : await regionOfMachine()) };
  const client = await construct({ ...config, region: async () => current.region, maxAttempts: 1 + S3_RETRIES });
  learnRegion(client, config.endpoint, current);
  return client;
}

/** Pages through a listing. `fail` turns a request's error into the caller's. */
export async function* listObjects(client: S3, query: ListObjectsV2Request, fail: (error: unknown) => Promise<never>) {
  let ContinuationToken: string | undefined;
  do {
    const page = await client.listObjectsV2({ ...query, ContinuationToken }).catch(fail);
    yield* page.Contents ?? [];
    ContinuationToken = page.IsTruncated === false ? undefined : page.NextContinuationToken;
  } while (ContinuationToken);
}

/** On EC2 the SDK finds the instance's own region. */
async function regionOfMachine(): Promise<string> {
  const { config } = await construct({});
  return config.region().catch(() => DEFAULT_REGION);
}

/** On Node 20 the SDK prints a notice about its later releases. Ours is pinned, and the library prints nothing. */
async function construct(config: S3ClientConfig): Promise<S3> {
  const { S3 } = await import('@aws-sdk/client-s3');
  const wasSet = QUIET_SDK in process.env;
  process.env[QUIET_SDK] ??= 'true';
  try {
    return new S3(config);
  } finally {
    if (!wasSet) delete process.env[QUIET_SDK];
  }
}

interface RegionError {
  Region?: string;
  $response?: { statusCode: number; headers: Record<string, string> };
}

/** By endpoint and bucket. It is shared, since an export opens a client for each of its files. */
const learnedRegions = new Map<string, string>();

function regionNamedBy({ Region, $response }: RegionError): string | null {
  if (!$response || ![301, 307, 400].includes($response.statusCode)) return null;
  const region = $response.headers['x-amz-bucket-region'] ?? Region ?? '';
  return /^[a-z\d][a-z\d-]{0,62}$/i.test(region) ? region : null;
}

/**
 * Repeats a request in the region that the error reply names, and keeps to that region; the SDK would forget it each time.
 * The client must serve one bucket, and take its region from `current`.
 */
function learnRegion(client: S3, endpoint: string | undefined, current: { region: string }): void {
  client.middlewareStack.add(
    (next) => async (args) => {
      const cacheKey = `${endpoint} ${(args.input as { Bucket?: string }).Bucket}`;
      const tried = learnedRegions.get(cacheKey) ?? current.region;
      current.region = tried;
      try {
        return await next(args);
      } catch (error) {
        const region = regionNamedBy(error as RegionError);
        if (region === null || region === tried) throw error;
        learnedRegions.set(cacheKey, region);
        current.region = region;
        return next(args);
      }
    },
    { step: 'initialize', name: 'learnRegion' },
  );
}
