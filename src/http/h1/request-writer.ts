import { ACCEPT_ENCODING } from '../codecs/codecs.ts';
import { pathStartOf } from '../endpoint.ts';
import { forwardingProxyOf, type Site } from '../proxies/proxy-server.ts';
import type { FetchRequest } from '../transport.ts';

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
  const start = pathStartOf(url);
  if (start === url.length) return '/';
  return url.slice(start).replace(UNSAFE_IN_TARGET, (run) => Buffer.from(run).toString('hex').replace(/../g, '%$&'));
}

/** Serializes requests. Each character of a result stands for one byte. */
export class RequestWriter {
  readonly #userAgentLine: string;
  readonly #defaultLines: readonly string[];
  readonly #defaultText: string;

  constructor(userAgent: string) {
    this.#userAgentLine = headerLine('User-Agent', userAgent);
    this.#defaultLines = [this.#userAgentLine, `Accept: ${ACCEPT}\r\n`, `Accept-Encoding: ${ACCEPT_ENCODING}\r\n`];
    this.#defaultText = this.#defaultLines.join('');
  }

  head({ url, headers, body }: FetchRequest, site: Site): string {
    // A tunnel leads to the site itself, which must not see the proxy's password.
    const proxy = forwardingProxyOf(site);
    let host = `Host: ${site.authority}\r\n`;
    let defaults = this.#defaultLines;
    let extra = proxy?.authorizationLine ?? '';
    for (const [name, value] of headers ?? []) {
      const line = headerLine(name, value);
      if (line === '') continue;
      const prefix = `${name.toLowerCase()}:`;
      if (prefix === 'host:') host = '';
      defaults = defaults.filter((each) => !each.toLowerCase().startsWith(prefix));
      extra += line;
    }
    const usual = defaults === this.#defaultLines ? this.#defaultText : defaults.join('');
    if (body) extra += `Content-Length: ${body.length}\r\n`;
    return `${body ? 'POST' : 'GET'} ${proxy ? site.origin : ''}${pathAndQuery(url)} HTTP/1.1\r\n${host}${usual}${extra}\r\n`;
  }

  connect({ host, port, proxy }: Site): string {
    const target = `${host.includes(':') ? `[${host}]` : host}:${port}`;
    const authorization = proxy?.authorizationLine ?? '';
    return `CONNECT ${target} HTTP/1.1\r\nHost: ${target}\r\n${this.#userAgentLine}${authorization}\r\n`;
  }
}
