import { invalidUsage } from '../../core/errors.ts';
import type { Contributions, CrawlContext } from '../../feature-support/context.ts';
import type { Exporter, ExportOptions, ExportSummary } from './types.ts';

const recordFormat = (name: 'jsonl' | 'csv' | 'parquet'): Exporter => ({
  name,
  output: name === 'parquet' ? 'binary' : 'text',
  extension: new RegExp(`\\.${name}(\\.gz)?$`, 'i'),
  takes: ['with', 'field', 'content', 'splitSize', 'each', 'columns'],
  write: async (context, options) => (await import('./records.ts')).exportRecords(context, options, name),
});

const BUILT_IN: readonly Exporter[] = [
  recordFormat('jsonl'),
  recordFormat('csv'),
  recordFormat('parquet'),
  {
    name: 'warc',
    output: 'binary',
    extension: /\.warc(\.gz)?$/i,
    fileName: 'pages.warc.gz',
    takes: ['splitSize'],
    write: async (context, options) => (await import('./warc/warc-export.ts')).exportWarc(context, options),
  },
  {
    name: 'markdown',
    output: 'folder',
    takes: ['content', 'prune'],
    write: async (context, options) => (await import('./markdown-folder.ts')).exportMarkdown(context, options),
  },
  {
    name: 'sitemap',
    output: 'text',
    fileName: 'sitemap.xml',
    extension: /\.xml(\.gz)?$/i,
    takes: ['splitSize'],
    write: async (context, options) => (await import('./sitemap.ts')).exportSitemap(context, options),
  },
];

/** The flags that only some formats take, each with its name in `takes`, if it was given. */
const flagsIn = (options: ExportOptions): [string, Exporter['takes'][number], unknown][] => [
  ['--with', 'with', options.with],
  ['--field', 'field', options.field],
  ['--each', 'each', options.each],
  ['--columns', 'columns', options.columns],
  ['--content', 'content', options.content],
  ['--omit', 'content', options.omit],
  ['--no-link-targets', 'content', options.linkTargets === false],
  ['--chunk-size', 'chunkSize', options.chunkSize !== undefined],
  ['--prune', 'prune', options.prune],
  ['--split-size', 'splitSize', options.splitSize],
];
/** File names that promise a format other than JSON Lines. They are refused unless a format claims them. */
const OTHER_EXTENSION = /\.(xlsx|zip|html)$/i;

export const formatsOf = (features: readonly Contributions[]): Exporter[] =>
  BUILT_IN.concat(features.flatMap(({ exportFormats = [] }) => exportFormats));

export const namesOf = (formats: readonly Exporter[], separator = ', '): string =>
  formats.map(({ name }) => name).join(separator);

/** The formats that write one file, which can be sent as a stream. */
export const downloadsOf = (features: readonly Contributions[]) =>
  formatsOf(features)
    .filter(({ output }) => output !== 'folder')
    .map(({ name, fileName = `pages.${name}`, takes }) => ({ name, fileName, takesExtras: takes.includes('with') }));

function chooseFormat(formats: readonly Exporter[], { format, out }: ExportOptions): Exporter {
  const path = typeof out === 'string' ? out : '';
  const implied = formats.find(({ extension }) => extension?.test(path))?.name;
  const unknown = !format && !implied && OTHER_EXTENSION.exec(path)?.[0];
  if (unknown) {
    const remedy = `End --out in .jsonl, .csv, .parquet or .warc.gz, or name one of ${namesOf(formats)} with --format.`;
    throw invalidUsage(`There is no export to ${unknown} files. ${remedy}`);
  }
  const chosen = formats.find(({ name }) => name === String(format ?? implied ?? 'jsonl').toLowerCase());
  if (chosen) return chosen;
  throw invalidUsage(`--format takes ${namesOf(formats)}, not ${JSON.stringify(format)}.`);
}

export async function runExport(context: CrawlContext, options: ExportOptions): Promise<ExportSummary> {
  if (!options?.out) throw invalidUsage('The export has nowhere to go. Give --out a path.');
  const formats = formatsOf(context.features);
  const { name: format, takes, write } = chooseFormat(formats, options);
  for (const [flag, option, given] of flagsIn(options)) {
    if (!given || takes.includes(option)) continue;
    const others = namesOf(formats.filter((each) => each.takes.includes(option)));
    throw invalidUsage(`${flag} does not go with --format ${format}. It is for ${others}.`);
  }
  const { writeForPurpose } = await import('./purpose.ts');
  return { format, ...(await writeForPurpose(context, options, { takes, write })) };
}
