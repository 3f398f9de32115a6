import { MAX_HEADER_BYTES } from '../../core/limits.ts';
import type { ResponseHead } from '../../core/response.ts';

const LF = 10;
const CR = 13;
/** Room for a byte order mark, or a little debris, before the status line. */
const MAX_JUNK_BYTES = 8;
const PROTOCOL = /http\//i;
const STATUS_LINE = /^http\/(\d)(?:\.(\d))?[ \t]+([1-9]\d\d)(?!\d)/i;
const NUL_OR_BARE_CR = /\0|\r(?!\n)/g;

export interface ParsedHead {
  head: ResponseHead;
  /** HTTP/1.1 or later, where connections persist by default. */
  isHttp11: boolean;
  /** The head was malformed and has been repaired, so another reader might have framed this reply otherwise. */
  repaired: boolean;
}

/** Unlike `trim`, this keeps 0xA0, which can be the last byte of a UTF-8 character. */
function trimmed(text: string, from: number, to: number): string {
  let start = from;
  let end = to;
  while (start < end && text.charCodeAt(start) <= 32) start++;
  while (end > start && text.charCodeAt(end - 1) <= 32) end--;
  return text.slice(start, end);
}

/** `raw` ends with a line feed. */
function parseHead(raw: string, junk: number): ParsedHead | null {
  const text = raw.slice(junk).replace(NUL_OR_BARE_CR, ' ');
  const match = STATUS_LINE.exec(text);
  if (match === null) return null;
  const statusEnd = text.indexOf('\n');
  const headers: string[] = [];
  let repaired = junk > 0;
  for (let start = statusEnd + 1, end = text.indexOf('\n', start); end >= 0; end = text.indexOf('\n', start)) {
    const line = text.slice(start, end);
    start = end + 1;
    if (line === '' || line === '\r') continue;
    if (headers.length > 0 && (line[0] === ' ' || line[0] === '\t')) {
      const more = trimmed(line, 0, line.length);
      if (more !== '') headers[headers.length - 1] += headers.at(-1) === '' ? more : ` ${more}`;
      repaired = true;
      continue;
    }
    const colon = line.indexOf(':');
    const name = trimmed(line, 0, Math.max(0, colon));
    if (name !== '') headers.push(name, trimmed(line, colon + 1, line.length));
    if (name === '' || name.length !== colon) repaired = true;
  }
  return {
    head: { status: Number(match[3]), statusText: trimmed(text, match[0].length, statusEnd), headers },
    isHttp11: Number(match[1]) > 1 || (match[1] === '1' && match[2] !== '0'),
    repaired,
  };
}

/** Reads a reply's status line and headers as a browser does, passing over 1xx replies. */
export class HeadReader {
  parsed: ParsedHead | null = null;
  problem: string | null = null;
  /** Whether anything that looks like a reply has come. */
  started = false;
  #text = '';
  /** Bytes before `HTTP/`, or -1 until that has been seen. */
  #junk = -1;
  #lineIsBlank = false;
  #bytesLeft = MAX_HEADER_BYTES;

  /** Takes bytes until `parsed` or `problem` is set, and returns how many it took. Keeps no reference to `chunk`. */
  push(chunk: Buffer): number {
    const end = Math.min(chunk.length, this.#bytesLeft);
    let at = 0;
    while (at < end && this.parsed === null && this.problem === null) at = this.#readOneHead(chunk, at, end);
    this.#bytesLeft -= at;
    if (this.parsed === null && this.#bytesLeft === 0) this.problem ??= `headers of over ${MAX_HEADER_BYTES} bytes`;
    return at;
  }

  /** The head so far, if it stops at the end of a line. */
  unfinished(): ResponseHead | null {
    return (this.#junk >= 0 && this.#lineIsBlank && parseHead(this.#text, this.#junk)?.head) || null;
  }

  #readOneHead(chunk: Buffer, from: number, end: number): number {
    let start = from;
    if (this.#text === '') while (start < end && (chunk[start] as number) <= 32) start++;
    let at = start;
    let blank = this.#lineIsBlank;
    let complete = false;
    while (at < end && !complete) {
      const byte = chunk[at++];
      complete = blank && byte === LF;
      if (byte !== CR) blank = byte === LF;
    }
    this.#lineIsBlank = blank && !complete;
    this.#text += chunk.toString('latin1', start, at);
    if (this.#junk < 0) this.#findProtocol(complete);
    if (complete && this.problem === null) this.#finishHead();
    return at;
  }

  #findProtocol(complete: boolean): void {
    const window = MAX_JUNK_BYTES + 'http/'.length;
    this.#junk = this.#text.slice(0, window).search(PROTOCOL);
    if (this.#junk >= 0) this.started = true;
    else if (complete || this.#text.length >= window) this.problem = 'the reply is not HTTP';
  }

  #finishHead(): void {
    const parsed = parseHead(this.#text, this.#junk);
    if (parsed === null) this.problem = 'the status line is not valid';
    else if (parsed.head.status >= 200) this.parsed = parsed;
    this.#text = '';
    this.#junk = -1;
  }
}
