import { TreadlightError } from '../../../core/errors.ts';
import { readLines } from '../../../parse/user-files/lines.ts';
import { type Row, SPACES, splitRows } from './rows.ts';
import { detectLayout, type Layout, PLAIN_LIST } from './seed-layout.ts';
import { quoteSafely, seedsOfRow } from './seed-row.ts';
import type { SeedLine } from './seed-text.ts';

const BATCH_LINES = 2000;
const BATCH_CHARACTERS = 4 * 1024 * 1024;
const MAX_WARNINGS = 20;

function whyEmpty(name: string, firstFault: Row | undefined): string {
  const cause = firstFault
    ? `no usable line (line ${firstFault.line} is ${quoteSafely(firstFault.text)})`
    : 'no seeds, only blanks, comments or a header';
  return `${name} has ${cause}. Give one URL or domain a line, or a CSV file with a "url" column.`;
}

const describeDoubt = (name: string, separator: string): string =>
  `${name}: every line has ${separator === SPACES ? 'a space' : `"${separator}"`} in it, which was read as part of the URL. ` +
  'If these are columns, add a header row that calls one "url".';

interface ReadOptions {
  name: string;
  warn(message: string): void;
  onSeed?(line: number, seed: SeedLine): void;
  /** Gets every fault, in place of the warnings about lines and of the error for having no usable line. */
  onFault?(line: number, fault: string): void;
}

/**
 * The seeds in a list or a table, in batches. Throws `invalid-seeds` before the first batch, and with no warning,
 * if the file is not text, is ambiguous or has no usable line.
 */
export async function* readSeeds(
  source: AsyncIterable<Buffer>,
  { name, warn, onSeed, onFault }: ReadOptions,
): AsyncGenerator<SeedLine[]> {
  const warnings: string[] = [];
  let layout: Layout | null = null;
  let lines: string[] = [];
  let firstFault: Row | undefined;
  let [firstLine, characters, seedCount, faultCount] = [1, 0, 0, 0];

  function report(row: Row, fault: string): void {
    firstFault ??= row;
    if (onFault) onFault(row.line, fault);
    else if (++faultCount <= MAX_WARNINGS) warnings.push(`${name}, line ${row.line}: ${fault}.`);
  }

  function* batch(isEnd: boolean): Generator<SeedLine[]> {
    // The first batch that holds a seed decides the layout.
    if (!layout) {
      layout = detectLayout(lines, firstLine, name);
      if (layout?.doubt) warnings.push(describeDoubt(name, layout.doubt));
    }
    const { rows, linesUsed } = splitRows(lines, firstLine, (layout ?? PLAIN_LIST).separator, isEnd);
    lines = lines.slice(linesUsed);
    firstLine += linesUsed;
    characters = 0;
    const seeds = rows.flatMap((row) => {
      const found = seedsOfRow(row, layout ?? PLAIN_LIST, report);
      for (const seed of found) onSeed?.(row.line, seed);
      return found;
    });
    seedCount += seeds.length;
    if (seedCount > 0) for (const warning of warnings.splice(0)) warn(warning);
    if (seeds.length > 0) yield seeds;
  }

  try {
    for await (const read of readLines(source, name)) {
      for (const line of read) {
        characters += line.length;
        if (lines.push(line) >= BATCH_LINES || characters >= BATCH_CHARACTERS) yield* batch(false);
      }
    }
  } catch (error) {
    const isUnreadable = error instanceof TreadlightError && error.code === 'invalid-file';
    throw isUnreadable ? new TreadlightError('invalid-seeds', error.message, { cause: error }) : error;
  }
  yield* batch(true);

  if (seedCount === 0 && !(onFault && firstFault))
    throw new TreadlightError('invalid-seeds', whyEmpty(name, firstFault));
  if (faultCount > 0) {
    const listed = faultCount > MAX_WARNINGS ? `; the first ${MAX_WARNINGS} are listed` : '';
    warn(`${name}: ${faultCount} ${faultCount === 1 ? 'line has' : 'lines have'} a fault${listed}.`);
  }
}
