import { unescape as percentDecode } from 'node:querystring';
import { TreadlightError } from '../../core/errors.ts';
import { type Endpoint, endpointOf } from '../endpoint.ts';

const SOCKS_PORT = 1080;
export const MAX_SOCKS_FIELD_BYTES = 255;

export interface ProxyServer extends Endpoint {
  /** With `socks5` the crawler resolves names, and with the others the proxy does. */
  kind: 'http' | 'socks5' | 'socks5h';
  /** The flag or variable that names it. */
  source: string;
  username: string;
  password: string;
  /** A whole Proxy-Authorization line, or nothing. */
  authorizationLine: string;
}

const KINDS = new Map<string, ProxyServer['kind']>([
  ['http', 'http'],
  ['https', 'http'],
  ['socks5', 'socks5'],
  ['socks5h', 'socks5h'],
  ['socks', 'socks5h'],
]);

/** Not left to `URL`, since people leave out the scheme, and do not escape the `#`, `/` or `\` in a login. */
const PARTS = /^(?:([a-z][a-z\d]*):\/\/)?(?:([^:]*)(?::(.*))?@)?([^@/?#\\\s]+)(?:\/[^@/:]*)?$/i;

export function proxyServerOf(written: string, source: string): ProxyServer {
  const [, given = 'http', user = '', secret = '', authority = ''] = PARTS.exec(written) ?? [];
  const scheme = given.toLowerCase();
  const kind = KINDS.get(scheme);
  const endpoint = endpointOf(`${scheme === 'https' ? scheme : 'http'}://${authority}`);
  // The value is not quoted, since it may hold a password.
  if (!kind || endpoint === null) {
    const remedy = 'give one such as http://host:3128 or socks5://host:1080';
    throw new TreadlightError('invalid-setting', `${source} is no HTTP or SOCKS5 proxy: ${remedy}.`);
  }
  const [username, password] = [percentDecode(user), percentDecode(secret)];
  const login = { kind, source, username, password };
  if (kind === 'http') {
    const credentials = Buffer.from(`${username}:${password}`).toString('base64');
    const authorizationLine = username || password ? `Proxy-Authorization: Basic ${credentials}\r\n` : '';
    return { ...endpoint, ...login, authorizationLine };
  }
  if ([username, password].some((field) => Buffer.byteLength(field) > MAX_SOCKS_FIELD_BYTES)) {
    const message = `${source} has a user name or password of over ${MAX_SOCKS_FIELD_BYTES} bytes, which SOCKS5 cannot send.`;
    throw new TreadlightError('invalid-setting', message);
  }
  return { ...endpoint, ...login, port: /:\d+$/.test(authority) ? endpoint.port : SOCKS_PORT, authorizationLine: '' };
}

/** An origin, and the proxy that leads to it. */
export interface Site extends Endpoint {
  proxy: ProxyServer | null;
}

/** The proxy that reads the site's requests and may answer them itself, unlike one that gives a tunnel. */
export const forwardingProxyOf = ({ secure, proxy }: Site): ProxyServer | null =>
  !secure && proxy?.kind === 'http' ? proxy : null;
