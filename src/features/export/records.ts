// The formats that write one row for each record: JSON Lines, CSV and Parquet.
import type { CrawlRecord } from '../../core/record.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { bodySourceOf } from '../../feature-support/pages.ts';
import type { Field } from '../../parse/dom/fields.ts';
import { itemsOf, selectedRecords, selectionOf } from '../../store/read/selection.ts';
import { type Column, chooseColumns, type Extra, extraNamed, ITEM_COLUMN, recordColumns } from './columns.ts';
import { csvEncoder } from './csv.ts';
import type { Destination } from './destination.ts';
import { escapedJson } from './escaped-json.ts';
import type { ExtraOptions, ExtrasReader } from './extras.ts';
import { destinationOf } from './output.ts';
import type { ExportOptions, Written } from './types.ts';
import { type Emit, type Encoder, sequenceEncoder, writeParts } from './write-parts.ts';

type RecordFormat = 'jsonl' | 'csv' | 'parquet';

/** The last step of a selector, with the attribute that is read, where a change of the value is a change of the page. */
const COMPARED = [
  /^a(?![\w-]).*@href$/,
  /^link\[rel~?=["']?canonical\b.*@href$/,
  /^html(?![\w-]).*@lang$/,
  /^meta.*\[(?:property|itemprop|name=["']?description\b).*@content$/,
];

function mayBeStale({ selector, attribute }: Field): boolean {
  const lastStep = selector
    .toLowerCase()
    .split(/[\s>+~]+(?![^[]*\])/)
    .at(-1) as string;
  // Without an attribute a field is the element's text, except that a meta element gives its content.
  if (attribute === null && !/^meta(?![\w-])/.test(lastStep)) return false;
  return !COMPARED.some((pattern) => pattern.test(`${lastStep}@${attribute ?? 'content'}`));
}

/** Warns of fields whose attribute a revisit does not compare, so the stored value may be out of date. */
async function noteUncomparedFields(context: CrawlContext, { field }: ExtraOptions): Promise<void> {
  if (field === undefined || (await context.settings()).changes === 'bytes') return;
  const { parseField } = await import('../../parse/dom/fields.ts');
  const names = [field]
    .flat()
    .map(parseField)
    .filter(mayBeStale)
    .map(({ name }) => name);
  if (names.length === 0) return;
  const message = `A revisit keeps the stored page when only an attribute has changed, so --field ${names.join(', ')} may be out of date. To follow such changes, recrawl with --changes bytes.`;
  context.notify({ level: 'info', code: 'field-not-compared', message });
}

/** Checks the filter at once, so that a wrong one fails before any output is opened. */
export async function recordsFor(context: CrawlContext, options: ExportOptions): Promise<AsyncIterable<CrawlRecord>> {
  const db = await context.database();
  const selection = await selectionOf(db, options, context.clock.now());
  return (async function* () {
    for await (const record of selectedRecords(db, selection)) {
      options.signal?.throwIfAborted();
      yield record;
    }
  })();
}

const jsonlEncoder = (emit: Emit): Encoder<object> => sequenceEncoder(emit, '', (record) => `${escapedJson(record)}\n`);

/** Streams records in bounded memory. JSON Lines holds each record as it is; the other formats hold `columns`. */
export async function writeRecords(
  records: AsyncIterable<object> | Iterable<object>,
  { format, columns }: { format: RecordFormat; columns: readonly Column[] },
  destination: Destination,
): Promise<Written> {
  const newEncoder: (emit: Emit, columns: readonly Column[]) => Encoder<object> =
    format === 'parquet' ? (await import('./parquet.ts')).parquetEncoder : format === 'csv' ? csvEncoder : jsonlEncoder;
  return writeParts(records, (emit) => newEncoder(emit, columns), destination);
}

/** The extras to read: those asked for, and those that `columns` names. An item with neither nor a field gets its text. */
function extrasWanted({ with: given, columns, field = [], each }: ExportOptions): Extra[] {
  const fieldNames = [field].flat().map((spec) => spec.split('=')[0]?.trim());
  const named = itemsOf(columns).flatMap((name) => (fieldNames.includes(name) ? [] : (extraNamed(name) ?? [])));
  const wanted = [...(itemsOf(given) as Extra[]), ...named];
  return each !== undefined && wanted.length + fieldNames.length === 0 ? ['text'] : wanted;
}

async function* rowsOf(
  context: CrawlContext,
  records: AsyncIterable<CrawlRecord>,
  extras: ExtrasReader | null,
  { each, signal }: ExportOptions,
  rowOf: (record: object) => object = (record) => record,
): AsyncGenerator<object> {
  if (!extras) {
    for await (const record of records) yield rowOf(record);
    return;
  }
  const { mapBodies } = await import('../../feature-support/body-tasks/map-bodies.ts');
  if (each === undefined) {
    for await (const record of mapBodies(context, records, extras.add, { signal })) yield rowOf(record);
    return;
  }
  for await (const items of mapBodies(context, records, extras.items, { signal })) {
    for await (const item of items) {
      signal?.throwIfAborted();
      yield rowOf(item);
    }
  }
}

export async function exportRecords(
  context: CrawlContext,
  options: ExportOptions,
  format: RecordFormat,
): Promise<Written> {
  const destination = destinationOf(context, options, format !== 'parquet');
  // The HTML readers are loaded only when an option needs them.
  const { field, content, omit, linkTargets, each } = options;
  const wanted = extrasWanted(options);
  const needsBodies = wanted.length > 0 || (field ?? content ?? omit) !== undefined || linkTargets === false;
  const extras = needsBodies
    ? (await import('./extras.ts')).extrasReader(await bodySourceOf(context), { ...options, with: wanted })
    : null;
  const all = recordColumns(extras?.names, extras?.fieldNames);
  if (each !== undefined) all.splice(recordColumns().length, 0, ITEM_COLUMN);
  const chosen = options.columns === undefined ? undefined : chooseColumns(itemsOf(options.columns), all);
  const records = await recordsFor(context, options);
  await noteUncomparedFields(context, options);
  const rows = rowsOf(context, records, extras, options, chosen?.rowOf);
  const written = await writeRecords(rows, { format, columns: chosen?.columns ?? all }, destination);
  if (!written.cutShort) extras?.warnOfUnmatched();
  return written;
}
