import { finished } from 'node:stream/promises';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { messageOf, TreadlightError } from '../model/errors.ts';
import { size } from '../model/setting-values.ts';
import { type Destination, type Opener, openFile, toPath, toStream } from '../reports/export/destination.ts';
import type { CrawlContext } from './context.ts';
import type { ExportOptions } from './exporting-types.ts';

const compress = promisify(gzip);

function s3Opener(context: CrawlContext): Opener {
  return async (url) => {
    const { writeS3Object } = await import('../blobs/s3-objects.ts');
    const stream = await writeS3Object(url, { endpoint: (await context.settings()).s3Endpoint ?? undefined });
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

function readSplitSize(given: string | number): number {
  try {
    return size(given);
  } catch (error) {
    throw new TreadlightError('invalid-usage', `--split-size takes ${messageOf(error)}, not ${JSON.stringify(given)}.`);
  }
}

/** With `compressible`, a name that ends in `.gz` gets gzip. */
export function destinationOf(
  context: CrawlContext,
  { out, splitSize }: Pick<ExportOptions, 'out' | 'splitSize'>,
  compressible = false,
): Destination {
  if (typeof out !== 'string') {
    if (splitSize === undefined) return toStream(out);
    throw new TreadlightError('invalid-usage', '--split-size writes several files, so it needs --out PATH.');
  }
  const isS3 = out.startsWith('s3://');
  if (!isS3 && /^[a-z][a-z\d+]+:\/\//i.test(out)) {
    throw new TreadlightError('invalid-usage', '--out takes a path or s3://bucket/name, and no other kind of URL.');
  }
  const open = isS3 ? s3Opener(context) : openFile;
  return toPath(out, {
    splitSize: splitSize === undefined ? undefined : readSplitSize(splitSize),
    open: compressible && /\.gz$/i.test(out) ? gzipped(open) : open,
  });
}
