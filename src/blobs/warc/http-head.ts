import type { ResponseHead } from '../../core/response.ts';

/** Put before a header that was true of the transfer but is not of the stored bytes. Common Crawl does the same. */
const RENAMED_PREFIX = 'X-Crawler-';
const NOT_IN_A_NAME = /[^\w!#$%&'*+.^`|~-]/g;
const NOT_IN_A_VALUE = /[^\t\x20-\x7e\x80-\xff]/g;

/**
 * The status line and headers to store before `bodyLength` bytes of body, with the blank line.
 * `coded` says whether those bytes still have the content coding that the headers name.
 */
export function formatHttpHead(head: ResponseHead, bodyLength: number, coded = true): Buffer {
  const length = String(bodyLength);
  let text = `HTTP/1.1 ${head.status} ${head.statusText.replace(NOT_IN_A_VALUE, ' ')}\r\n`;
  let hasLength = false;
  for (let i = 0; i < head.headers.length; i += 2) {
    const name = (head.headers[i] as string).trim().replace(NOT_IN_A_NAME, '-');
    if (!name) continue;
    const value = (head.headers[i + 1] ?? '').replace(NOT_IN_A_VALUE, ' ');
    const lower = name.toLowerCase();
    let stillHolds = lower !== 'transfer-encoding' && (coded || lower !== 'content-encoding');
    if (lower === 'content-length') {
      stillHolds = !hasLength && value === length;
      hasLength ||= stillHolds;
    }
    text += `${stillHolds ? '' : RENAMED_PREFIX}${name}: ${value}\r\n`;
  }
  return Buffer.from(hasLength ? `${text}\r\n` : `${text}Content-Length: ${length}\r\n\r\n`, 'latin1');
}

/** Reads back what `formatHttpHead` wrote, less the blank line. */
export function parseHttpHead(text: string): ResponseHead {
  const [statusLine = '', ...lines] = text.split('\r\n');
  const match = /^HTTP\/1\.1 (\d+) (.*)$/.exec(statusLine);
  if (!match) throw new Error('it holds no HTTP response');
  const headers: string[] = [];
  for (const line of lines) {
    const colon = line.indexOf(':');
    headers.push(line.slice(0, colon), line.slice(colon + 2));
  }
  return { status: Number(match[1]), statusText: match[2] as string, headers };
}
