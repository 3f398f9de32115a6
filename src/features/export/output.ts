// Opens what `--out` names: a stream, a file, an S3 object, or a folder of either kind.
import type { Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { invalidUsage } from '../../core/errors.ts';
import { readOption, size } from '../../core/settings/setting-values.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { type Destination, type Opener, openFile, streamSink } from './destination.ts';
import { type Folder, openLocalFolder } from './folder.ts';
import type { ExportOptions, Written } from './types.ts';

const compress = promisify(gzip);

/** Refuses any other kind of URL. */
function isS3(out: string): boolean {
  if (out.startsWith('s3://')) return true;
  if (!/^[a-z][a-z\d+]+:\/\//i.test(out)) return false;
  throw invalidUsage('--out takes a path or s3://bucket/name, and no other kind of URL.');
}

const s3OptionsOf = async (context: CrawlContext): Promise<{ endpoint?: string }> => ({
  endpoint: (await context.settings()).s3Endpoint ?? undefined,
});

function s3Opener(context: CrawlContext): Opener {
  return async (url) => {
    const { writeS3Object } = await import('../../blobs/s3/objects.ts');
    const stream = await writeS3Object(url, await s3OptionsOf(context));
    const ended = finished(stream);
    const settled = ended.catch(() => {});
    return {
      write: (bytes) =>
        new Promise((resolve, reject) => stream.write(bytes, (error) => (error ? reject(error) : resolve()))),
      commit() {
        stream.end();
        return ended;
      },
      abort() {
        stream.destroy();
        return settled;
      },
    };
  };
}

/** Each write becomes a gzip member, and readers join them. */
function gzipped(open: Opener): Opener {
  return async (name) => {
    const sink = await open(name);
    let isEmpty = true;
    const write = async (bytes: Uint8Array): Promise<void> => {
      isEmpty = false;
      await sink.write(await compress(bytes));
    };
    const commit = async (): Promise<void> => {
      if (isEmpty) await write(new Uint8Array());
      await sink.commit();
    };
    return { ...sink, write, commit };
  };
}

export const streamDestination = (out: Writable): Destination => ({
  nameOf: () => '-',
  open: async () => streamSink(out),
});

/**
 * One output, or with `splitSize` numbered parts: `pages.jsonl` gives `pages-00001.jsonl` and so on.
 * With `compressible`, a name that ends in `.gz` gets gzip.
 */
export function destinationOf(
  context: CrawlContext,
  { out, splitSize }: Pick<ExportOptions, 'out' | 'splitSize'>,
  compressible = false,
): Destination {
  if (typeof out !== 'string') {
    if (splitSize === undefined) return streamDestination(out);
    throw invalidUsage('--split-size writes several files, so it needs --out PATH.');
  }
  // Temporary files of killed exports are looked for once, not for every part.
  let opened = 0;
  const openPlain: Opener = isS3(out) ? s3Opener(context) : (path) => openFile(path, opened++ === 0);
  const open = compressible && /\.gz$/i.test(out) ? gzipped(openPlain) : openPlain;
  if (splitSize === undefined) return { nameOf: () => out, open };
  const nameOf = (part: number): string =>
    out.replace(/(?:\.\w+)?(?:\.gz)?$/, (extension) => `-${String(part).padStart(5, '0')}${extension}`);
  return { nameOf, open, splitSize: readOption('--split-size', splitSize, size) };
}

/** Opens a local folder or a prefix in S3 while `fill` runs. */
export async function writeFolder(
  context: CrawlContext,
  { format, out }: ExportOptions,
  fill: (folder: Folder) => Promise<Pick<Written, 'records' | 'markdown' | 'mirror'>>,
): Promise<Written> {
  if (typeof out !== 'string')
    throw invalidUsage(`--format ${format} writes many files. Name a folder with --out DIR.`);
  const folder: Folder = isS3(out)
    ? await (await import('../../blobs/s3/objects.ts')).openS3Folder(out, await s3OptionsOf(context))
    : await openLocalFolder(out);
  const { records, ...rest } = await fill(folder).finally(() => folder.close());
  return { records, files: [out], cutShort: false, ...rest };
}
