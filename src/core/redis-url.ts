import { isIP } from 'node:net';
import type { RedisOptions } from 'ioredis';
import { TreadlightError } from './errors.ts';

const FORM = 'redis://[USER:PASSWORD@]HOST[:PORT][/DB], or rediss:// for TLS';

/** Hosted services put `family` in their URLs. Any other parameter would be ignored, and may ask for TLS or a database. */
function readFamily(url: string): number | undefined {
  let family: number | undefined;
  for (const [name, value] of URL.parse(url)?.searchParams ?? []) {
    if (name === 'family' && /^[046]$/.test(value)) family = Number(value);
    else {
      const message = `A Redis URL takes no parameter but family=0, 4 or 6. It looks like ${FORM}.`;
      throw new TreadlightError('invalid-setting', message);
    }
  }
  return family;
}

/** Where to connect and as whom. `ca` is PEM text, for a rediss:// server with a private authority. */
export function connectionOptions(
  url: string,
  ca?: string | Buffer,
): Pick<RedisOptions, 'username' | 'password' | 'db' | 'tls' | 'family'> & { host: string; port: number } {
  const family = readFamily(url);
  try {
    const { protocol, hostname, port, username, password, pathname } = new URL(url);
    if (!/^rediss?:$/.test(protocol) || !hostname || !/^\/?\d*$/.test(pathname)) throw new Error('not a Redis URL');
    const host = hostname.replace(/^\[|\]$/g, '');
    return {
      host,
      ...(family !== undefined && { family }),
      port: Number(port || 6379),
      username: decodeURIComponent(username) || undefined,
      password: decodeURIComponent(password) || undefined,
      db: Number(pathname.slice(1)),
      tls: protocol === 'rediss:' ? { ca, servername: isIP(host) ? undefined : host } : undefined,
    };
  } catch {
    // Neither the URL nor the parser's error is passed on, since they hold the password.
    throw new TreadlightError('invalid-setting', `A Redis URL looks like ${FORM}. Percent-encode the password.`);
  }
}
