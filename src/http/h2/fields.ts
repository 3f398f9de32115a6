import type { ResponseHead } from '../../core/response.ts';

/** HTTP/2 forbids these, which describe an HTTP/1.1 connection. */
const CONNECTION_HEADER = /^(?:connection|keep-alive|proxy-connection|upgrade|http2-settings|te)$/;
/** What HTTP/2 adds for each field when it measures a list of headers. */
const FIELD_OVERHEAD_BYTES = 32;

/** A request in the form of HTTP/1.1, as the fields of HTTP/2. `sent` is those fields in the first form again. */
export function requestFields(head: string): { fields: Record<string, string>; sent: string } {
  const [requestLine = '', ...lines] = head.slice(0, -'\r\n\r\n'.length).split('\r\n');
  const [method = '', path = ''] = requestLine.split(' ');
  const headers = new Map<string, string>();
  for (const line of lines) {
    const colon = line.indexOf(':');
    const name = line.slice(0, colon).toLowerCase();
    if (CONNECTION_HEADER.test(name)) continue;
    const value = line.slice(colon + 1).replace(/^[ \t]+|(?<![ \t])[ \t]+$/g, '');
    // Node refuses to send many headers twice.
    const earlier = headers.get(name);
    headers.set(name, earlier === undefined ? value : `${earlier}${name === 'cookie' ? ';' : ','} ${value}`);
  }
  let sent = `${requestLine}\r\n`;
  for (const [name, value] of headers) sent += `${name}: ${value}\r\n`;
  const authority = headers.get('host') as string;
  headers.delete('host');
  const pseudo = { ':method': method, ':authority': authority, ':scheme': 'https', ':path': path };
  return { fields: { ...pseudo, ...Object.fromEntries(headers) }, sent: `${sent}\r\n` };
}

export const sizeOfFields = (raw: readonly string[]): number =>
  raw.reduce((sum, text) => sum + text.length + FIELD_OVERHEAD_BYTES / 2, 0);

/** `raw` has names and values in turn, and starts with `:status`. HTTP/2 has no reason phrase, but WARC readers expect one. */
export function responseHead(raw: readonly string[]): ResponseHead {
  const status = Number(raw[1]);
  return {
    status,
    statusText: process.getBuiltinModule('node:http').STATUS_CODES[status] ?? 'Unknown',
    headers: raw.slice(2),
  };
}
