import { createRequire } from 'node:module';
import type * as ToughCookie from 'tough-cookie';
import { orNull } from '../core/errors.ts';

const MAX_COOKIES = 50;
const MAX_SET_COOKIE_LENGTH = 4096;
/** Common servers refuse a header line of over 8 KB. */
const MAX_JAR_LENGTH = 8000;
const CONTROL = /[^\t -~\x80-\uffff]/;

let loaded: typeof ToughCookie | undefined;

function library(): typeof ToughCookie {
  loaded ??= createRequire(import.meta.url)('tough-cookie') as typeof ToughCookie;
  return loaded;
}

function idOf({ domain, path, key }: ToughCookie.Cookie): string {
  return `${domain};${path};${key}`;
}

/** One site's cookies, bounded in count and size. When it is full, those set longest ago go first. */
export class CookieJar {
  #jar = new (library().CookieJar)(null, { looseMode: true });
  /** What the library's jar holds, from the least recently set. */
  readonly #cookies = new Map<string, ToughCookie.Cookie>();

  /** Returns whether a cookie was added, removed or given another value. A bad cookie is ignored. */
  accept(url: string, setCookieValues: string[]): boolean {
    const before = this.#values();
    for (const value of setCookieValues.slice(-2 * MAX_COOKIES)) {
      const cookie = orNull(() => this.#set(url, value));
      if (!cookie) continue;
      this.#cookies.delete(idOf(cookie));
      this.#cookies.set(idOf(cookie), cookie);
    }
    if (this.#evict()) this.#rebuild();
    return this.#values() !== before;
  }

  headerFor(url: string): string | null {
    return orNull(() => this.#jar.getCookieStringSync(url)) || null;
  }

  #set(url: string, value: string): ToughCookie.Cookie | undefined {
    if (value.length > MAX_SET_COOKIE_LENGTH || CONTROL.test(value)) return undefined;
    const cookie = library().Cookie.parse(value, { loose: true });
    if (!cookie) return undefined;
    // The library counts Max-Age from the last use, so a cookie in use would never expire.
    if (typeof cookie.maxAge === 'number' && cookie.maxAge > 0) {
      cookie.expires = new Date(Date.now() + Math.min(cookie.maxAge, 2 ** 31) * 1000);
      cookie.maxAge = null;
    }
    // It also refuses an address or a bare name as a Domain, which browsers accept from that very host.
    if (cookie.domain === new URL(url).hostname && /^(?:[\d.]+|[^.]+)$/.test(cookie.domain)) cookie.domain = null;
    // Unknown attributes would take room without being counted.
    cookie.extensions = null;
    return this.#jar.setCookieSync(cookie, url, { ignoreError: true });
  }

  #values(): string {
    return [...this.#cookies]
      .map(([id, { value }]) => `${id}=${value}`)
      .sort()
      .join('\n');
  }

  /** Drops what has expired or does not fit, and says whether there was any. */
  #evict(): boolean {
    const sizeBefore = this.#cookies.size;
    let count = 0;
    let length = 0;
    for (const [id, cookie] of [...this.#cookies].reverse()) {
      const live = cookie.TTL() > 0;
      if (live) length += id.length + cookie.value.length + 1;
      if (!live || ++count > MAX_COOKIES || length > MAX_JAR_LENGTH) this.#cookies.delete(id);
    }
    return this.#cookies.size < sizeBefore;
  }

  /** The library's store keeps an entry for every path that it has ever seen, so it is replaced and not pruned. */
  #rebuild(): void {
    const store = new (library().MemoryCookieStore)();
    for (const cookie of this.#cookies.values()) void store.putCookie(cookie);
    this.#jar = new (library().CookieJar)(store, { looseMode: true });
  }
}
