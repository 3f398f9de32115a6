import { TreadlightError } from '../../../core/errors.ts';
import { readLines } from '../../../parse/user-files/lines.ts';
import { type Row, SPACES, splitRows } from './rows.ts';
import { detectLayout, type Layout, PLAIN_LIST } from './seed-layout.ts';
import { quoteSafely, seedsOfRow } from './seed-row.ts';
import type { SeedLine } from './seed-text.ts';

const BATCH_LINES = 2000;
const BATCH_CHARACTERS = 4 * 1024 * 1024;
const MAX_WARNINGS = 20;

/** Turns lines into seeds, a batch at a time. The first batch that holds a seed decides the layout. */
class SeedReader {
  readonly #name: string;
  #layout: Layout | null = null;
  #lines: string[] = [];
  #characters = 0;
  #firstLine = 1;
  #firstFault: Row | undefined;
  seedCount = 0;
  faultCount = 0;
  readonly warnings: string[] = [];

  constructor(name: string) {
    this.#name = name;
  }

  /** Returns whether a batch is ready. */
  add(line: string): boolean {
    this.#lines.push(line);
    this.#characters += line.length;
    return this.#lines.length >= BATCH_LINES || this.#characters >= BATCH_CHARACTERS;
  }

  takeBatch(isEnd: boolean): SeedLine[] {
    const layout = this.#layout ?? this.#detectLayout() ?? PLAIN_LIST;
    const { rows, linesUsed } = splitRows(this.#lines, this.#firstLine, layout.separator, isEnd);
    this.#lines = this.#lines.slice(linesUsed);
    this.#firstLine += linesUsed;
    this.#characters = 0;
    const seeds = rows.flatMap((row) => seedsOfRow(row, layout, this.#report));
    this.seedCount += seeds.length;
    return seeds;
  }

  whyEmpty(): string {
    const row = this.#firstFault;
    const cause = row
      ? `no usable line (line ${row.line} is ${quoteSafely(row.text)})`
      : 'no seeds, only blanks, comments or a header';
    return `${this.#name} has ${cause}. Give one URL or domain a line, or a CSV file with a "url" column.`;
  }

  #detectLayout(): Layout | null {
    this.#layout = detectLayout(this.#lines, this.#firstLine, this.#name);
    const doubt = this.#layout?.doubt;
    if (doubt) {
      this.warnings.push(
        `${this.#name}: every line has ${doubt === SPACES ? 'a space' : `"${doubt}"`} in it, which was read as part of the URL. ` +
          'If these are columns, add a header row that calls one "url".',
      );
    }
    return this.#layout;
  }

  readonly #report = (row: Row, fault: string): void => {
    this.#firstFault ??= row;
    if (++this.faultCount <= MAX_WARNINGS) this.warnings.push(`${this.#name}, line ${row.line}: ${fault}.`);
  };
}

/**
 * The seeds in a list or a table, in batches. Throws `invalid-seeds` before the first batch, and with no warning,
 * if the file is not text, is ambiguous or has no usable line.
 */
export async function* readSeeds(
  source: AsyncIterable<Buffer>,
  options: { name: string; warn(message: string): void },
): AsyncGenerator<SeedLine[]> {
  const reader = new SeedReader(options.name);
  function* batch(isEnd: boolean): Generator<SeedLine[]> {
    const seeds = reader.takeBatch(isEnd);
    if (reader.seedCount > 0) for (const warning of reader.warnings.splice(0)) options.warn(warning);
    if (seeds.length > 0) yield seeds;
  }

  try {
    for await (const lines of readLines(source, options.name)) {
      for (const line of lines) if (reader.add(line)) yield* batch(false);
    }
  } catch (error) {
    const isUnreadable = error instanceof TreadlightError && error.code === 'invalid-file';
    throw isUnreadable ? new TreadlightError('invalid-seeds', error.message, { cause: error }) : error;
  }
  yield* batch(true);

  const { seedCount, faultCount } = reader;
  if (seedCount === 0) throw new TreadlightError('invalid-seeds', reader.whyEmpty());
  if (faultCount > 0) {
    const listed = faultCount > MAX_WARNINGS ? `; the first ${MAX_WARNINGS} are listed` : '';
    options.warn(`${options.name}: ${faultCount} ${faultCount === 1 ? 'line has' : 'lines have'} a fault${listed}.`);
  }
}
