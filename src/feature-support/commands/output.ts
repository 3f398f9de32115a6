import { Writable } from 'node:stream';
import { codeOf, messageOf, TreadlightError } from '../../core/errors.ts';
import type { Notice } from '../../core/notice.ts';

/** The reader has gone, as `head` does. The command ends quietly. */
export class OutputClosed extends Error {}

const CONTROLS = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;
/** `replace` holds all its matches at once, so the millions of line ends in a large page must not be among them. */
const CONTROLS_IN_TEXT = new RegExp(`(?![\\n\\t])${CONTROLS.source}`, 'gu');
const CLEAR_LINE = '\r\x1b[K';

const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** One line that does nothing to a terminal. The escapes are those of JSON, so JSON stays valid. */
export const inertLine = (line: string): string => line.replace(CONTROLS, escaped);

/** Like `inertLine`, but line ends and tabs stay. */
export const inertText = (text: string): string => text.replaceAll('\r\n', '\n').replace(CONTROLS_IN_TEXT, escaped);

/** Writes exactly these bytes to standard output, and waits for room. */
export function write(data: string | Uint8Array): Promise<void> {
  return new Promise((resolve, reject) => {
    process.stdout.write(data, (error) => {
      if (!error) resolve();
      else if (['EPIPE', 'ECONNRESET', 'ERR_STREAM_DESTROYED'].includes(codeOf(error))) reject(new OutputClosed());
      else
        reject(
          new TreadlightError('storage-full', `Cannot write the output (${messageOf(error)}). Send it elsewhere.`),
        );
    });
  });
}

/** Results, for people. */
export const print = (lines: readonly string[]): Promise<void> =>
  write(lines.map((line) => `${inertLine(line)}\n`).join(''));

/** A result as JSON on one line. */
export const printJson = (value: unknown): Promise<void> => print([JSON.stringify(value)]);

/** A result as JSON with --json, and otherwise in words. */
export const report = <T>(flags: { json?: boolean }, value: T, describe: (value: T) => string[]): Promise<void> =>
  flags.json ? printJson(value) : print(describe(value));

/** Like `report`, for a stream of results, one a line. Resolves to their number. */
export async function reportEach<T>(
  flags: { json?: boolean },
  values: AsyncIterable<T>,
  describe: (value: T) => string,
): Promise<number> {
  let count = 0;
  for await (const value of values) {
    count++;
    await report(flags, value, () => [describe(value)]);
  }
  return count;
}

/** Standard output for streamed text, made inert if it is a terminal. Each write must hold whole characters. */
export function textOutput(): Writable {
  if (!process.stdout.isTTY) return process.stdout;
  return new Writable({
    write: (chunk: Buffer, _, done) => void process.stdout.write(inertText(chunk.toString()), done),
  });
}

let logsJson = process.env.TREADLIGHT_LOG_FORMAT?.trim() === 'json';

export function setLogFormat(format: string): void {
  logsJson = format === 'json';
}

export const hasLiveLine = (): boolean => !logsJson && process.stderr.isTTY && process.env.TERM !== 'dumb';

let liveLine = '';

/** Replaces the last line of the terminal. Empty text removes it. */
export function setLiveLine(text: string): void {
  if (text === '' && liveLine === '') return;
  liveLine = inertLine(text).slice(0, (process.stderr.columns || 80) - 1);
  process.stderr.write(CLEAR_LINE + liveLine);
}

interface LogFields {
  level: 'info' | 'warn' | 'error';
  msg?: string;
  [field: string]: unknown;
}

/** Everything that is not a result goes to standard error, above the live line: as `lines`, or as one JSON entry. */
export function log({ level, ...fields }: LogFields, ...lines: string[]): void {
  if (lines.length === 0) return;
  const entry = { time: new Date().toISOString(), level, pid: process.pid, msg: lines.join('\n').trim(), ...fields };
  const text = (logsJson ? [JSON.stringify(entry)] : lines).map((line) => `${inertLine(line)}\n`).join('');
  process.stderr.write(liveLine === '' ? text : CLEAR_LINE + text + liveLine);
}

export const tell = (...lines: string[]): void => log({ level: 'info' }, ...lines);

export function tellNotice({ level, code, message }: Notice): void {
  if (level === 'warning') log({ level: 'warn', code, msg: message }, `Warning: ${message}`);
  else log({ level, code }, message);
}

export async function flushOutput(): Promise<void> {
  for (const stream of [process.stdout, process.stderr]) await new Promise((resolve) => stream.write('', resolve));
}
