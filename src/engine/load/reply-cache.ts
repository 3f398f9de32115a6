import { BoundedMap } from '../../core/bounded-map.ts';
import { headerValues } from '../../core/response.ts';
import { isRetryable } from '../../policy/retry.ts';
import type { LoadResult } from './contract.ts';

const MAX_BYTES = 64 * 2 ** 20;
/** For an entry's objects and headers. */
const ENTRY_BYTES = 2048;

type Headers = readonly (readonly [string, string])[];

export interface CachedResult {
  result: LoadResult;
  /** The cycle and the rules under which it was fetched. Under others it must be revalidated. */
  epoch: string;
}

function listIn(result: LoadResult, header: string): string[] {
  const values = result.ok ? headerValues(result.headers, header) : [];
  return values.flatMap((value) => value.toLowerCase().split(',')).map((item) => item.trim());
}

export function mayBeShared(result: LoadResult): boolean {
  if (!result.ok) return !result.isPassing;
  if (isRetryable(result.status) || [202, 206, 304].includes(result.status)) return false;
  return !listIn(result, 'cache-control').includes('no-store') && !listIn(result, 'vary').includes('*');
}

/** Servers often name the asking origin in their permission, and forget to say that the reply varies by it. */
function variesBy(result: LoadResult): string[] {
  const namesOrigin = listIn(result, 'access-control-allow-origin').some((origin) => origin !== '*');
  return [...listIn(result, 'vary'), ...(namesOrigin ? ['origin'] : [])];
}

/** Whether a reply to an unknown request will do. A server that is not told of another origin may not permit it. */
export function suitsAnyRequest(result: LoadResult, isCrossOrigin: boolean): boolean {
  if (isCrossOrigin && !listIn(result, 'access-control-allow-origin').includes('*')) return false;
  return listIn(result, 'vary').every((name) => ['accept-encoding', 'user-agent', 'origin'].includes(name));
}

const bytesOf = (key: string, { result }: CachedResult): number =>
  ENTRY_BYTES + key.length + (result.ok ? result.body.length + result.headers.join().length : 0);

/** Replies that many pages load, in memory. When it is full, those used longest ago go first. */
export class ReplyCache {
  readonly #entries = new Map<string, CachedResult>();
  /** For each name, the request headers that its latest reply varies by. */
  readonly #varied = new BoundedMap<string[]>(MAX_BYTES / ENTRY_BYTES / 4);
  readonly #maxBytes: number;
  #bytes = 0;

  constructor(maxBytes = MAX_BYTES) {
    this.#maxBytes = maxBytes;
  }

  get(name: string, headers: Headers): CachedResult | undefined {
    const key = this.#keyOf(name, headers);
    const entry = this.#entries.get(key);
    if (entry && this.#entries.delete(key)) this.#entries.set(key, entry);
    return entry;
  }

  set(name: string, headers: Headers, entry: CachedResult): void {
    this.#varied.set(name, variesBy(entry.result));
    const key = this.#keyOf(name, headers);
    this.#delete(key);
    this.#entries.set(key, entry);
    this.#bytes += bytesOf(key, entry);
    for (const oldest of this.#entries.keys()) {
      if (this.#bytes <= this.#maxBytes) break;
      this.#delete(oldest);
    }
  }

  #keyOf(name: string, headers: Headers): string {
    const varied = this.#varied.get(name) ?? [];
    return JSON.stringify([name, ...headers.filter(([header]) => varied.includes(header)).sort()]);
  }

  #delete(key: string): void {
    const entry = this.#entries.get(key);
    if (entry) this.#bytes -= bytesOf(key, entry);
    this.#entries.delete(key);
  }
}
