import { readFile } from 'node:fs/promises';
import { headerValue, type ResponseHead } from '../../../core/response.ts';
import { formatSize } from '../../../core/settings/setting-values.ts';
import type { Task } from '../../../engine/host/host-queue.ts';
import type { LeasedHost } from '../../../engine/host/leased-host.ts';
import { skip } from '../../../engine/rules/crawl-rules.ts';
import { retryOrGiveUp } from '../../../engine/visit/failures.ts';
import type { VisitOutcome } from '../../../engine/visit/finish.ts';
import { readBody, validatorsOf } from '../../../engine/visit/read-body.ts';
import type { WorkerState } from '../../../engine/worker/worker-state.ts';
import { decodeBody } from '../../../http/codecs/decode-body.ts';
import type { BodyPlan, FetchResult } from '../../../http/transport.ts';
import { mediaTypeOf as declaredTypeOf } from '../../../parse/content-type.ts';
import { isMediaFile } from '../tables/write-media.ts';
import { changeKind } from './kinds.ts';
import { Spool } from './spool.ts';

type Fetched = FetchResult & { ok: true };

const CODINGS = ['gzip', 'x-gzip', 'deflate', 'br'];

const unwanted = (detail: string): VisitOutcome => ({ ...skip('content-type', detail), version: 'remove' });

/** One request for a media URL. Its body goes to a spool file, which the commit removes if the body is kept. */
export class Download {
  /** Media is compressed already. */
  readonly headers: [string, string][] = [
    ['Accept', '*/*'],
    ['Accept-Encoding', 'identity'],
  ];
  readonly #worker: WorkerState;
  readonly #host: LeasedHost;
  readonly #task: Task;
  #spool: Spool;
  #hasFile = false;
  #isKept = false;

  private constructor(worker: WorkerState, host: LeasedHost, task: Task) {
    this.#worker = worker;
    this.#host = host;
    this.#task = task;
    this.#spool = new Spool(worker.identity);
  }

  static async prepare(worker: WorkerState, host: LeasedHost, task: Task): Promise<Download> {
    const download = new Download(worker, host, task);
    download.#hasFile = task.contentHash !== null && (await isMediaFile(worker.db, task.contentHash));
    // A body that was stored as a page has no type yet, which a 304 would not give it.
    if (!download.#hasFile) Object.assign(task, { etag: null, lastModified: null });
    return download;
  }

  readonly plan = ({ status }: ResponseHead): BodyPlan =>
    status >= 300 ? { skip: true } : { maxBytes: this.#worker.rules.settings.maxMediaSize, sink: this.#spool };

  /** What a 2xx reply comes to. */
  async read(fetched: Fetched, fetchedAt: number): Promise<VisitOutcome | null> {
    const { rules, commitBuffer } = this.#worker;
    const { response, address } = fetched;
    const { contentHash } = this.#task;
    const url = this.#task.requestUrl?.url ?? this.#task.url;
    if (fetched.truncated) return retryOrGiveUp(this.#worker, this.#task, 'reset', 'the body was cut short');
    const { mediaTypeOf } = await import('../media-type.ts');
    if (!(await this.#decode(response)) && !(await mediaTypeOf(this.#spool.head))) {
      const failure = await this.#salvage(response);
      if (failure) return failure;
    }
    const { path, size, head } = this.#spool;
    if (size > rules.settings.maxMediaSize) return this.tooLarge();
    if (path === null) return unwanted('its body is empty');
    const found = await mediaTypeOf(head);
    if (!found) return this.#readAsPage(fetched, fetchedAt, path);
    // Only ffmpeg can tell whether a container holds a picture or just sound.
    const kinds = found.kind === 'images' ? ['images'] : ['video', 'audio'];
    if (!rules.settings.media.some((kind) => kinds.includes(kind)))
      return unwanted(`it is ${found.type}; --media ${found.kind} keeps it`);

    const hash = this.#spool.digest();
    if (this.#hasFile && hash === contentHash) return { outcome: 'unchanged', ...validatorsOf(response) };
    this.#isKept = true;
    commitBuffer.entries.mediaFiles.push({ ...found, hash });
    const unread = { textHash: null, charset: null, title: null, description: null, language: null, canonical: null };
    return {
      outcome: 'stored',
      version: { ...unread, hash, contentType: found.type, size, data: null, near: null, place: null },
      body: { url, fetchedAt, address, hash, head: response, truncated: false, body: { path, size } },
      ...validatorsOf(response),
    };
  }

  tooLarge(): VisitOutcome {
    const detail = `larger than --max-media-size ${formatSize(this.#worker.rules.settings.maxMediaSize)}`;
    return { outcome: 'failed', reason: 'too-large', detail };
  }

  /** Call when the request has ended. A full disk is not the URL's fault, so it ends the run. */
  checkSpool(): void {
    if (this.#spool.errored) throw this.#spool.errored;
    this.#spool.destroy();
  }

  async close(): Promise<void> {
    if (!this.#isKept) await this.#spool.discard();
  }

  /** Some servers compress whatever they are asked. False if a coding is stated, and the bytes stay as they came. */
  async #decode({ headers }: ResponseHead): Promise<boolean> {
    const coding = headerValue(headers, 'content-encoding')?.trim().toLowerCase() ?? '';
    if (coding === '' || coding === 'identity' || this.#spool.path === null) return true;
    if (!CODINGS.includes(coding)) return false;
    const [coded, plain] = [this.#spool, new Spool(this.#worker.identity)];
    try {
      if (await coded.decode(coding, plain, this.#worker.rules.settings.maxMediaSize)) this.#spool = plain;
    } finally {
      await (this.#spool === plain ? coded : plain).discard();
    }
    return this.#spool === plain;
  }

  /** Reads a coding that is not in good order as that of a page is read, in memory. Null if nothing is missing. */
  async #salvage(response: ResponseHead): Promise<VisitOutcome | null> {
    const { maxSize } = this.#worker.rules.settings;
    const { path, size, head } = this.#spool;
    const wire = size > maxSize ? head : await readFile(path as string);
    const headers = ['content-encoding', headerValue(response.headers, 'content-encoding') ?? ''];
    const { body, coded, damaged, unreadable, tooLarge } = decodeBody({ ...response, headers, wire }, maxSize);
    if (unreadable) return { outcome: 'failed', reason: 'bad-response', detail: 'its coding cannot be read' };
    if (!coded) return null;
    if (damaged || tooLarge || size > maxSize)
      return retryOrGiveUp(this.#worker, this.#task, 'reset', 'its compressed stream was cut short or damaged');
    await this.#spool.discard();
    this.#spool = new Spool(this.#worker.identity);
    if (body.length > 0) this.#spool.write(body);
    this.checkSpool();
    return null;
  }

  /** A URL has one row, so a page of the crawl that is also named as media, as by `og:video`, must stay a page. */
  async #readAsPage(fetched: Fetched, fetchedAt: number, path: string): Promise<VisitOutcome | null> {
    const [worker, task] = [this.#worker, this.#task];
    const { response } = fetched;
    const isPage =
      declaredTypeOf(headerValue(response.headers, 'content-type'))?.includes('html') &&
      this.#spool.size <= worker.rules.settings.maxSize &&
      !worker.rules.rejectionOf(task.target, { ...task, kind: 'page' }, task.inScope) &&
      (task.textHash !== null || !worker.rules.hooks.filter);
    if (!isPage) return unwanted('its bytes are not those of an image, a video or audio');
    const wire = await readFile(path);
    const headers = response.headers.map((text, i) =>
      i % 2 === 0 && text.toLowerCase() === 'content-encoding' ? `X-Crawler-${text}` : text,
    );
    changeKind(worker, task, 'page');
    return readBody(worker, this.#host, task, { ...fetched, response: { ...response, headers, wire } }, fetchedAt);
  }
}
