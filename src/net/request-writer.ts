import type { Endpoint, ProxyServer } from './endpoint.ts';
import type { FetchRequest } from './fetch-types.ts';

const ACCEPT = 'text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8';
const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const CONTROL = /[^\t -~\x80-\uffff]/;
const BEYOND_LATIN_1 = /[\u0100-\uffff]/;
const UNSAFE_IN_TARGET = /[^!-~]+/g;
/** These would announce a body, and so change where the server thinks that the request ends. */
const FRAMING_HEADER = /^(?:content-length|transfer-encoding)$/i;

/** Empty if the header cannot be sent safely. */
function headerLine(name: string, value: string): string {
  if (!TOKEN.test(name) || FRAMING_HEADER.test(name) || CONTROL.test(value)) return '';
  // Written as Latin-1, U+010A would become a line feed.
  return `${name}: ${BEYOND_LATIN_1.test(value) ? Buffer.from(value).toString('latin1') : value}\r\n`;
}

function pathAndQuery(url: string): string {
  const start = url.indexOf('/', url.indexOf('//') + 2);
  if (start < 0) return '/';
  return url.slice(start).replace(UNSAFE_IN_TARGET, (run) => Buffer.from(run).toString('hex').replace(/../g, '%$&'));
}

/** Spells requests. Each character of a result stands for one byte. */
export class RequestWriter {
  readonly #proxy: ProxyServer | null;
  readonly #userAgentLine: string;

  constructor(userAgent: string, proxy: ProxyServer | null) {
    this.#proxy = proxy;
    this.#userAgentLine = headerLine('User-Agent', userAgent);
  }

  get({ url, headers }: FetchRequest, site: Endpoint): string {
    const defaults = new Map([
      ['host', `Host: ${site.authority}\r\n`],
      ['user-agent', this.#userAgentLine],
      ['accept', `Accept: ${ACCEPT}\r\n`],
      ['accept-encoding', 'Accept-Encoding: gzip, deflate, br\r\n'],
    ]);
    // A tunnel leads to the site itself, which must not see the proxy's password.
    const proxy = site.secure ? null : this.#proxy;
    let extra = proxy?.authorizationLine ?? '';
    for (const [name, value] of headers ?? []) {
      const line = headerLine(name, value);
      if (line !== '') defaults.delete(name.toLowerCase());
      extra += line;
    }
    let text = `GET ${proxy ? site.origin : ''}${pathAndQuery(url)} HTTP/1.1\r\n`;
    for (const line of defaults.values()) text += line;
    return `${text}${extra}\r\n`;
  }

  connect({ host, port }: Endpoint): string {
    const target = `${host.includes(':') ? `[${host}]` : host}:${port}`;
    const authorization = this.#proxy?.authorizationLine ?? '';
    return `CONNECT ${target} HTTP/1.1\r\nHost: ${target}\r\n${this.#userAgentLine}${authorization}\r\n`;
  }
}
