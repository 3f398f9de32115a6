import { TreadlightError } from '../../core/errors.ts';
import { maskPasswords } from '../../core/settings/secrets.ts';
import { hostOf, withoutFinalDot } from '../../url/host.ts';
import { type ParsedUrl, parseUrl } from '../../url/parse-url.ts';
import { readStoredSettings } from '../control/control.ts';
import type { Sql } from '../database.ts';

/** Where a URL's rows are. `host` is the unit of politeness. */
export interface UrlKey {
  host: string;
  key: string;
}

export interface Locator {
  unitOf(hostname: string): string;
  keyOf(target: ParsedUrl): UrlKey;
}

export const idOf = ({ host, key }: UrlKey): string => `${host} ${key}`;

export async function locatorOf(sql: Sql): Promise<Locator> {
  const { politeBy = 'host' } = await readStoredSettings(sql);
  const unitOf = (hostname: string): string => hostOf(hostname, politeBy);
  return { unitOf, keyOf: ({ hostname, key }) => ({ host: unitOf(hostname), key }) };
}

/** What a typed URL may mean: itself, or without a scheme its https and http forms. */
export function parseTypedUrl(typed: string): [ParsedUrl, ...ParsedUrl[]] {
  const text = String(typed).trim();
  const isBare = /^(?:[^\s/:@.][^\s/:@]*|\[[\da-f:]+\])(?::\d+)?(?:[/?]|$)/i.test(text);
  const urls = isBare ? [`https://${text}`, `http://${text}`] : [text];
  const [first, ...others] = urls.flatMap((url) => parseUrl(url) ?? []);
  if (first) return [first, ...others];
  const shown = JSON.stringify(maskPasswords(text.slice(0, 200)));
  throw new TreadlightError('invalid-url', `${shown} is not an http(s) URL. Write it as https://example.com/page.`);
}

/** The host name in a typed name or URL. */
export function hostnameOf(typed: string): string {
  const text = String(typed).trim();
  const hostname = parseUrl(text.includes('://') ? text : `http://${text}`)?.hostname;
  if (hostname && !hostname.includes('*')) return withoutFinalDot(hostname);
  const shown = JSON.stringify(maskPasswords(text.slice(0, 200)));
  throw new TreadlightError('invalid-usage', `${shown} is not a host name. Write it as example.com.`);
}
