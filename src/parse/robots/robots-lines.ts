import { MAX_ROBOTS_BYTES } from '../../core/limits.ts';
import { storableText } from '../../core/text.ts';

type Field = 'user-agent' | 'allow' | 'disallow' | 'crawl-delay' | 'sitemap' | 'content-signal' | 'content-usage';

export interface RobotsLine {
  field: Field;
  /** One character a byte, without the comment or the spaces around it. */
  value: string;
  number: number;
  written(maxLength: number): string;
}

/** Common misspellings count, since their writers meant them to. */
const FIELDS: [RegExp, Field][] = [
  [/^d[ie]s+a+l+[oa]w$|^diasllow$/i, 'disallow'],
  [/^allow$/i, 'allow'],
  [/^user[-_ ]?agents?$/i, 'user-agent'],
  [/^crawl[-_ ]?delay$/i, 'crawl-delay'],
  [/^site-?map$/i, 'sitemap'],
  [/^content-signals?$/i, 'content-signal'],
  [/^content-usage$/i, 'content-usage'],
];
const NAME = /^[ \t]*(user agent|crawl delay|[a-z_-]+)(?:[ \t]*:|[ \t])[ \t]*/i;
const LINE = /([^\r\n]*)(?:\r\n?|\n|$)/g;
/** Part of a mark is skipped too. */
const UTF8_MARK = /^\xef(?:\xbb\xbf?)?/;

/** The part of the file that counts, as UTF-8 bytes, one to a character. */
function bytesOf(body: Buffer): string {
  let head = body.subarray(0, MAX_ROBOTS_BYTES);
  const isBigEndian = head[0] === 0xfe && head[1] === 0xff;
  if (isBigEndian || (head[0] === 0xff && head[1] === 0xfe)) {
    const units = Buffer.from(head.subarray(0, head.length & ~1));
    head = Buffer.from((isBigEndian ? units.swap16() : units).toString('utf16le'));
  }
  const text = head.toString('latin1').replace(UTF8_MARK, '');
  if (body.length <= MAX_ROBOTS_BYTES) return text;
  // Half a rule would cover more than its writer meant.
  return text.slice(0, Math.max(text.lastIndexOf('\n'), text.lastIndexOf('\r')) + 1);
}

/** `trimEnd` would also take 0xA0, which here is part of a UTF-8 character. */
function withoutComment(value: string): string {
  let end = value.includes('#') ? value.indexOf('#') : value.length;
  while (end > 0 && value.charCodeAt(end - 1) <= 0x20) end--;
  return value.slice(0, end);
}

/** The lines of a robots.txt that mean something to us. Their strings do not keep the file alive. */
export function* robotsLines(body: Buffer): Generator<RobotsLine> {
  let number = 0;
  for (const [, text = ''] of bytesOf(body).matchAll(LINE)) {
    number++;
    const [start, name] = NAME.exec(text) ?? [];
    const field = name && FIELDS.find(([spelling]) => spelling.test(name))?.[1];
    if (!start || !field) continue;
    const bytes = Buffer.from(text, 'latin1');
    const value = withoutComment(bytes.toString('latin1', start.length));
    yield { field, value, number, written: (maxLength) => storableText(bytes.toString().trim(), maxLength) };
  }
}
