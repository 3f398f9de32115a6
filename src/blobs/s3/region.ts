import type { S3 } from '@aws-sdk/client-s3';

interface Refusal {
  Region?: string;
  $response?: { statusCode: number; headers: Record<string, string> };
}

/** By endpoint and bucket. It is shared, since an export opens a client for each of its files. */
const learnedRegions = new Map<string, string>();

function regionNamedBy({ Region, $response }: Refusal): string | null {
  if (!$response || ![301, 307, 400].includes($response.statusCode)) return null;
  const region = $response.headers['x-amz-bucket-region'] ?? Region ?? '';
  return /^[a-z\d][a-z\d-]{0,62}$/i.test(region) ? region : null;
}

/**
 * Repeats a request in the region that its refusal names, and keeps to that region; the SDK would forget it each time.
 * The client must serve one bucket, and take its region from `current`.
 */
export function learnRegion(client: S3, endpoint: string | undefined, current: { region: string }): void {
  client.middlewareStack.add(
    (next) => async (args) => {
      const place = `${endpoint} ${(args.input as { Bucket?: string }).Bucket}`;
      const tried = learnedRegions.get(place) ?? current.region;
      current.region = tried;
      try {
        return await next(args);
      } catch (error) {
        const region = regionNamedBy(error as Refusal);
        if (region === null || region === tried) throw error;
        learnedRegions.set(place, region);
        current.region = region;
        return next(args);
      }
    },
    { step: 'initialize', name: 'learnRegion' },
  );
}
