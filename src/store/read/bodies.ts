import type { BlobLocation, BlobStore } from '../../blobs/contract.ts';
import { codeOf, messageOf, TreadlightError } from '../../core/errors.ts';
import type { Notify } from '../../core/notice.ts';
import type { RawResponse } from '../../core/response.ts';
import { decodeBody } from '../../http/codecs/decode-body.ts';
import type { Sql } from '../database.ts';
import { withTiers } from './lookups.ts';

/** A stored body was within the --max-size of its day. This only keeps a damaged one from growing without end. */
const MAX_DECODED_BYTES = 2 ** 31 - 1;

export interface BodySource {
  sql: Sql;
  blobs(tier: string | null): Promise<BlobStore>;
  /** Told when a limit leaves out part of a body. */
  notify?: Notify;
}

export interface BodyLocation extends BlobLocation {
  tier: string | null;
  /** The key of the URL that is the original, if a current version uses the body. */
  host: string | null;
  key: string | null;
}

export async function locateBody(sql: Sql, hash: string): Promise<BodyLocation | undefined> {
  const query = 'SELECT file, start AS "offset", length, host, key FROM contents WHERE hash = HASH(?)';
  return (await withTiers(sql, await sql.all<Omit<BodyLocation, 'tier'>>(query, [hash])))[0];
}

async function locate(sql: Sql, hash: string): Promise<BodyLocation> {
  const location = await locateBody(sql, hash);
  if (location) return location;
  throw new TreadlightError('body-unreadable', `The store has no body with the hash ${hash}. Run "verify".`);
}

function archivedError(error: unknown, tier: string): TreadlightError {
  const message = `This body was archived to ${tier}, which must be within reach. ${messageOf(error)}`;
  return new TreadlightError('body-unreadable', message, { cause: (error as Error).cause });
}

/** Reads the body with this hash, and again if it was moved meanwhile. */
export async function withBody<T>(
  { sql, blobs }: BodySource,
  hash: string,
  read: (store: BlobStore, location: BodyLocation) => Promise<T>,
): Promise<T> {
  for (let location = await locate(sql, hash); ; ) {
    try {
      return await read(await blobs(location.tier), location);
    } catch (error) {
      if (codeOf(error) !== 'body-unreadable') throw error;
      const latest = await locate(sql, hash);
      if (latest.file === location.file) throw location.tier === null ? error : archivedError(error, location.tier);
      location = latest;
    }
  }
}

export const readResponse = (source: BodySource, hash: string): Promise<RawResponse> =>
  withBody(source, hash, (store, location) => store.read(location));

export const decodedBody = (response: RawResponse): Buffer => decodeBody(response, MAX_DECODED_BYTES).body;
