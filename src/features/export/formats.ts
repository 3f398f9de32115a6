import { stat } from 'node:fs/promises';
import { TreadlightError } from '../../core/errors.ts';
import { readAhead } from '../../core/read-ahead.ts';
import type { CrawlRecord } from '../../core/record.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { bodySourceOf } from '../../feature-support/pages.ts';
import { rowByUrl } from '../../store/read/records.ts';
import { selectedRecords, selectionOf } from '../../store/read/selection.ts';
import { listMedia, streamMedia } from '../media/list.ts';
import { recordColumns } from './columns.ts';
import { destinationOf, withFolder } from './destinations.ts';
import type { ExtraOptions, ExtrasReader } from './extras.ts';
import { noteUncomparedFields } from './field-notice.ts';
import type { MarkdownPage } from './markdown-folder.ts';
import { EXPORT_FORMATS, type ExportFormat, type ExportOptions, type ExportSummary } from './types.ts';
import type { Written } from './write-parts.ts';
import { type RecordFormat, writeRecords } from './write-records.ts';

type Result = Omit<ExportSummary, 'format'>;

interface Format {
  /** Options that only some formats take. */
  takes: readonly (keyof typeof FLAGS)[];
  write(context: CrawlContext, options: ExportOptions): Promise<Result>;
}

const FLAGS = { with: '--with', field: '--field', content: '--content', prune: '--prune', splitSize: '--split-size' };

const resultOf = ({ records, parts, cutShort }: Written): Result => ({ records, files: parts, cutShort });

/** Checks `with`, `field` and `content`. The HTML readers are loaded only if one of them is given. */
async function extrasFor(context: CrawlContext, options: ExtraOptions): Promise<ExtrasReader> {
  if ((options.with ?? options.field ?? options.content) === undefined) {
    return { names: [], fieldNames: [], add: async (record) => record };
  }
  const { extrasReader } = await import('./extras.ts');
  return extrasReader(await bodySourceOf(context), options);
}

/** The filter is checked here, before any output is opened. */
async function recordsFor(context: CrawlContext, options: ExportOptions): Promise<AsyncIterable<CrawlRecord>> {
  const db = await context.database();
  const selection = await selectionOf(db, options, context.clock.now());
  return (async function* () {
    for await (const record of selectedRecords(db, selection)) {
      options.signal?.throwIfAborted();
      yield record;
    }
  })();
}

function warnOfUnmatched({ notify }: CrawlContext, extras: ExtrasReader): void {
  for (const message of extras.unmatched?.() ?? []) notify({ level: 'warning', code: 'selector-unmatched', message });
}

const recordFormat = (format: RecordFormat): Format => ({
  takes: ['with', 'field', 'content', 'splitSize'],
  async write(context, options) {
    const destination = destinationOf(context, options, format !== 'parquet');
    const extras = await extrasFor(context, options);
    const { names, fieldNames, add } = extras;
    const records = await recordsFor(context, options);
    await noteUncomparedFields(context, options);
    const complete = names.length + fieldNames.length > 0 ? readAhead(records, add) : records;
    const written = await writeRecords(complete, { format, columns: recordColumns(names, fieldNames) }, destination);
    if (!written.cutShort) warnOfUnmatched(context, extras);
    return resultOf(written);
  },
});

async function exportWarc(context: CrawlContext, options: ExportOptions): Promise<Result> {
  const { writeWarc } = await import('./warc/warc-export.ts');
  const { out, signal } = options;
  const destination = destinationOf(context, options);
  const source = await bodySourceOf(context);
  const now = context.clock.now();
  const selection = await selectionOf(source.sql, options, now);
  const existing = typeof out === 'string' ? await stat(out).catch(() => undefined) : undefined;
  const isFile = typeof out === 'string' && !out.startsWith('/dev/') && (existing?.isFile() ?? true);
  const index = isFile ? destinationOf(context, { out: `${out.replace(/(\.warc)?(\.gz)?$/i, '')}.cdxj` }) : null;
  const gzip = !(typeof out === 'string' && /\.warc$/i.test(out));
  return resultOf(await writeWarc(source, selection, { destination, index, gzip, now, signal }));
}

function folderNameOf({ format, out }: ExportOptions): string {
  if (typeof out === 'string') return out;
  throw new TreadlightError('invalid-usage', `--format ${format} writes many files. Name a folder with --out DIR.`);
}

async function exportMarkdown(context: CrawlContext, options: ExportOptions): Promise<Result> {
  const out = folderNameOf(options);
  const { pruneMarkdownFolder, writeMarkdownFolder } = await import('./markdown-folder.ts');
  const extras = await extrasFor(context, { with: 'markdown', content: options.content });
  const records = await recordsFor(context, { ...options, all: false, unique: true });
  async function* pages(): AsyncGenerator<MarkdownPage> {
    for await (const { markdown, ...record } of readAhead(records, extras.add)) {
      if (typeof markdown === 'string') yield { ...record, markdown };
    }
  }
  const db = await context.database();
  // A URL that this store never knew came from another store's export, and is left alone.
  const isGone = async (url: string): Promise<boolean> => {
    options.signal?.throwIfAborted();
    const row = await rowByUrl(db, url);
    return row !== undefined && (row.content_hash === null || row.duplicate_of !== null);
  };
  return withFolder(context, out, async (folder) => {
    const { written, unchanged } = await writeMarkdownFolder(pages(), folder);
    warnOfUnmatched(context, extras);
    const pruned = options.prune ? await pruneMarkdownFolder(folder, isGone) : 0;
    return { records: written + unchanged, files: [out], cutShort: false, markdown: { written, unchanged, pruned } };
  });
}

async function exportMedia(context: CrawlContext, options: ExportOptions): Promise<Result> {
  const { host, unique, signal } = options;
  const out = folderNameOf(options);
  const other = (['all', 'outcome', 'since', 'until', 'cycle'] as const).find((name) => options[name]);
  if (other)
    throw new TreadlightError('invalid-usage', `--${other} does not go with --format media. Use --host or --unique.`);
  const { writeMediaFolder } = await import('../media/export-folder.ts');
  const source = await bodySourceOf(context);
  // The filter is checked before the folder is made.
  await listMedia(source.sql, { host, limit: 1 });
  const records = await withFolder(context, out, (folder) =>
    writeMediaFolder(source, streamMedia(source.sql, { host, unique }), folder, signal),
  );
  return { records, files: [out], cutShort: false };
}

const FORMATS: Record<ExportFormat, Format> = {
  jsonl: recordFormat('jsonl'),
  csv: recordFormat('csv'),
  parquet: recordFormat('parquet'),
  warc: { takes: ['splitSize'], write: exportWarc },
  markdown: { takes: ['content', 'prune'], write: exportMarkdown },
  media: { takes: [], write: exportMedia },
};

/** Names that promise a format which no export has. */
const FOREIGN_ENDING = /\.(wacz|xml|xlsx|zip|html)$/i;

function formatOf({ format, out }: ExportOptions): ExportFormat {
  const foreign = !format && typeof out === 'string' && FOREIGN_ENDING.exec(out)?.[0];
  if (foreign) {
    throw new TreadlightError(
      'invalid-usage',
      `There is no export to ${foreign} files. End --out in .jsonl, .csv, .parquet or .warc.gz, or name one of ${EXPORT_FORMATS.join(', ')} with --format.`,
    );
  }
  const extension = typeof out === 'string' ? /\.(csv|parquet|warc)(?:\.gz)?$/i.exec(out)?.[1] : undefined;
  const name = String(format ?? extension ?? 'jsonl').toLowerCase();
  const known = EXPORT_FORMATS.find((each) => each === name);
  if (known) return known;
  throw new TreadlightError(
    'invalid-usage',
    `--format takes ${EXPORT_FORMATS.join(', ')}, not ${JSON.stringify(format)}.`,
  );
}

export async function runExport(context: CrawlContext, options: ExportOptions): Promise<ExportSummary> {
  if (!options?.out) throw new TreadlightError('invalid-usage', 'The export has nowhere to go. Give --out a path.');
  const format = formatOf(options);
  const { takes, write } = FORMATS[format];
  for (const name of Object.keys(FLAGS) as (keyof typeof FLAGS)[]) {
    if (!options[name] || takes.includes(name)) continue;
    const others = EXPORT_FORMATS.filter((each) => FORMATS[each].takes.includes(name)).join(', ');
    throw new TreadlightError(
      'invalid-usage',
      `${FLAGS[name]} does not go with --format ${format}. It is for ${others}.`,
    );
  }
  return { format, ...(await write(context, options)) };
}
