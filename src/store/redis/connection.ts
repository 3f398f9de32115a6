import { isIP } from 'node:net';
import type { RedisOptions } from 'ioredis';
import { TreadlightError } from '../../model/errors.ts';

/** Where to connect and as whom. `ca` is PEM text, for a rediss:// server with a private authority. */
export function connectionOptions(
  url: string,
  ca?: string | Buffer,
): Pick<RedisOptions, 'username' | 'password' | 'db' | 'tls'> & { host: string; port: number } {
  try {
    const { protocol, hostname, port, username, password, pathname } = new URL(url);
    if (!/^rediss?:$/.test(protocol) || !hostname || !/^\/?\d*$/.test(pathname)) throw new Error('not a Redis URL');
    const host = hostname.replace(/^\[|\]$/g, '');
    return {
      host,
      port: Number(port || 6379),
      username: decodeURIComponent(username) || undefined,
      password: decodeURIComponent(password) || undefined,
      db: Number(pathname.slice(1)),
      tls: protocol === 'rediss:' ? { ca, servername: isIP(host) ? undefined : host } : undefined,
    };
  } catch {
    // Neither the URL nor the parser's error is passed on, since they hold the password.
    const form = 'redis://[USER:PASSWORD@]HOST[:PORT][/DB], or rediss:// for TLS';
    throw new TreadlightError('invalid-setting', `A Redis URL looks like ${form}. Percent-encode the password.`);
  }
}
