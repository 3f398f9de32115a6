// WACZ 1.1.1: a ZIP file with a WARC, its index, a list of pages, and the digests of them all. It is written in one pass.
import { createHash } from 'node:crypto';
import { basename } from 'node:path';
import { type PassThrough, Readable } from 'node:stream';
import { ZipFile } from 'yazl';
import { VERSION } from '../../../core/version.ts';
import type { CrawlContext } from '../../../feature-support/context.ts';
import type { UrlRow } from '../../../store/read/url-rows.ts';
import {
  destinationOf,
  digestOf,
  type Emit,
  type Entry,
  type ExportRequest,
  inChunks,
  LineSorter,
  type Written,
  warcEncoder,
  warcEntries,
  writeParts,
} from '../../export/index.ts';
import { noteIfNoAssets } from '../no-assets.ts';
import { INDEX_NAME, indexLine, indexMembers } from './wacz-index.ts';

type Content = () => AsyncIterable<Uint8Array | string> | Iterable<Uint8Array | string>;

const WARC_NAME = 'data.warc.gz';
const PAGES_HEADER = JSON.stringify({ format: 'json-pages-1.0', id: 'pages', title: 'All Pages' });

/** Each file's content is asked for only when those before it have been written. Random access forbids compression. */
async function* zipOf(files: Record<string, Content>, mtime: Date): AsyncGenerator<Uint8Array> {
  const zip = new ZipFile();
  const output = zip.outputStream as PassThrough;
  let input: Readable | undefined;
  for (const [path, content] of Object.entries(files)) {
    zip.addReadStreamLazy(path, { compress: false, mtime }, (give) => {
      input = Readable.from(content(), { objectMode: false });
      give(
        null,
        input.on('error', (error) => output.destroy(error)),
      );
    });
  }
  zip.on('error', (error) => output.destroy(error));
  zip.end();
  try {
    yield* output;
  } finally {
    // Lets its content remove temporary files.
    if (input && !input.closed) await new Promise((resolve) => input?.once('close', resolve).destroy());
  }
}

class Wacz {
  records = 0;
  readonly #now: Date;
  readonly #index = new LineSorter();
  readonly #pages = new LineSorter();
  readonly #resources: object[] = [];
  #mainPage: { url: string; ts: string; title: string | undefined; depth: number } | undefined;

  constructor(now: Date) {
    this.#now = now;
  }

  addPage({ key, url, title, depth }: UrlRow, capturedAt: number): Promise<void> {
    const page = { url, ts: new Date(capturedAt).toISOString(), title: title ?? undefined };
    if (depth < (this.#mainPage?.depth ?? Number.POSITIVE_INFINITY)) this.#mainPage = { ...page, depth };
    return this.#pages.add(JSON.stringify({ ...page, id: key }));
  }

  /** `entries` calls `addPage`. */
  bytes(entries: AsyncIterable<Entry>, signal: AbortSignal | undefined): AsyncIterable<Uint8Array> {
    const blocks: string[] = [];
    const listed: Record<string, Content> = {
      [`archive/${WARC_NAME}`]: () => this.#warc(entries, signal),
      [`indexes/${INDEX_NAME}`]: () => indexMembers(this.#index.sorted(), blocks),
      'indexes/index.idx': () => inChunks(blocks),
      'pages/pages.jsonl': () => inChunks(this.#pageLines()),
    };
    const files: Record<string, Content> = {
      ...Object.fromEntries(Object.entries(listed).map(([path, content]) => [path, () => this.#list(path, content)])),
      'datapackage.json': () => [this.#manifest()],
      'datapackage-digest.json': () => [
        JSON.stringify({ path: 'datapackage.json', hash: digestOf([this.#manifest()]) }),
      ],
    };
    return zipOf(files, this.#now);
  }

  async close(): Promise<void> {
    await this.#index.close();
    await this.#pages.close();
  }

  async *#warc(entries: AsyncIterable<Entry>, signal: AbortSignal | undefined): AsyncGenerator<Uint8Array> {
    const pending: Parameters<Emit>[0][] = [];
    const encoder = warcEncoder((piece) => pending.push(piece), WARC_NAME, true, this.#now.getTime());
    async function* drain(): AsyncGenerator<Uint8Array> {
      for (const piece of pending.splice(0)) yield* piece instanceof Uint8Array ? [piece] : piece;
    }
    yield* drain();
    for await (const entry of entries) {
      signal?.throwIfAborted();
      encoder.add(entry, Number.POSITIVE_INFINITY);
      yield* drain();
      this.records++;
      if (!entry.isSuperseded) await this.#index.add(indexLine(entry));
    }
  }

  async *#pageLines(): AsyncGenerator<string> {
    yield PAGES_HEADER;
    yield* this.#pages.sorted();
  }

  /** Passes a file's content on, and then lists it for the manifest. */
  async *#list(path: string, content: Content): AsyncGenerator<Uint8Array | string> {
    const hash = createHash('sha256');
    let bytes = 0;
    for await (const piece of content()) {
      hash.update(piece);
      bytes += Buffer.byteLength(piece);
      yield piece;
    }
    this.#resources.push({ name: basename(path), path, hash: `sha256:${hash.digest('hex')}`, bytes });
  }

  #manifest(): Buffer {
    const { title, url: mainPageUrl, ts: mainPageDate } = this.#mainPage ?? {};
    const about = {
      title,
      created: this.#now.toISOString(),
      software: `treadlight/${VERSION}`,
      mainPageUrl,
      mainPageDate,
    };
    const manifest = { profile: 'data-package', wacz_version: '1.1.1', ...about, resources: this.#resources };
    return Buffer.from(`${JSON.stringify(manifest, null, 2)}\n`);
  }
}

export async function exportWacz(context: CrawlContext, request: ExportRequest): Promise<Written> {
  const destination = destinationOf(context, request);
  const wacz = new Wacz(new Date(context.clock.now()));
  try {
    const entries = await warcEntries(context, request, { gzip: true, onPage: (row, at) => wacz.addPage(row, at) });
    const whole = (emit: Emit) => ({ add: () => true, finish: () => emit(wacz.bytes(entries, request.signal)) });
    const written = await writeParts([], whole, destination);
    await noteIfNoAssets(context);
    return { ...written, records: wacz.records };
  } finally {
    await wacz.close();
  }
}
