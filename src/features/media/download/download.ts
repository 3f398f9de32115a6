import { readFile } from 'node:fs/promises';
import { mediaTypeOf as declaredTypeOf } from '../../../core/content-type.ts';
import { headerValue, type ResponseHead } from '../../../core/response.ts';
import { formatSize } from '../../../core/settings/setting-values.ts';
import type { Content, HandlerResult, VisitContext, VisitOutcome } from '../../../engine/handler.ts';
import { CUT_SHORT, validatorsOf } from '../../../engine/handlers/page.ts';
import { skip } from '../../../engine/rules/crawl-rules.ts';
import { retryOrGiveUp } from '../../../engine/visit/failures.ts';
import { codecFor } from '../../../http/codecs/codecs.ts';
import { decodeBody } from '../../../http/codecs/decode-body.ts';
import type { BodyPlan } from '../../../http/transport.ts';
import { hostOf } from '../../../url/host.ts';
import { parseUrl } from '../../../url/parse-url.ts';
import { mediaTypeOf } from '../media-type.ts';
import { MEDIA_FILES, MEDIA_REDIRECTS } from '../tables/write-media.ts';
import { removeSpool, Spool } from './spool.ts';

/** Media is compressed already. */
const HEADERS: [string, string][] = [
  ['Accept', '*/*'],
  ['Accept-Encoding', 'identity'],
];

const unwanted = (detail: string): VisitOutcome => ({ ...skip('content-type', detail), version: 'remove' });

/** One visit to a media URL. Its body goes to a spool file, which is removed after the commit if it is stored. */
export class Download {
  readonly #visit: VisitContext;
  /** Whether the URL's stored body is known as a media file. */
  readonly #hasFile: boolean;
  #spool = new Spool();

  constructor(visit: VisitContext, hasFile: boolean) {
    this.#visit = visit;
    this.#hasFile = hasFile;
  }

  async run(): Promise<HandlerResult> {
    const visit = this.#visit;
    // A body that was stored as a page has no type yet, which a 304 would not give it.
    if (!this.#hasFile) Object.assign(visit.task, { etag: null, lastModified: null });
    let isStored = false;
    try {
      const plan = (): BodyPlan => ({ maxBytes: visit.rules.settings.maxMediaSize, sink: this.#spool });
      const reply = await visit.fetch({ headers: HEADERS, plan, onEnd: () => this.#closeSpool() });
      const result = reply.ok ? await this.#read(reply) : this.#withoutContent(reply.result);
      isStored = 'cleanUp' in result;
      return result;
    } finally {
      if (!isStored) await this.#spool.discard();
    }
  }

  #withoutContent(result: HandlerResult): HandlerResult {
    const { task, rules } = this.#visit;
    if (result.outcome === 'failed' && result.reason === 'too-large') return this.#tooLarge();
    const next = result.outcome === 'redirect' && result.redirectTo ? parseUrl(result.redirectTo) : null;
    if (!next) return result;
    const toHost = hostOf(next.hostname, rules.settings.politeBy);
    this.#visit.record(MEDIA_REDIRECTS, { key: task.key, toHost, toKey: next.key });
    return result;
  }

  async #read(content: Content): Promise<HandlerResult> {
    const { task, target, rules } = this.#visit;
    const { response, address, fetchedAt } = content;
    if (content.truncated) return retryOrGiveUp(this.#visit, task, 'reset', CUT_SHORT);
    if (!(await this.#decode(response)) && !(await mediaTypeOf(this.#spool.head))) {
      const failure = await this.#decodeLeniently(response);
      if (failure) return failure;
    }
    const { path, size, head } = this.#spool;
    if (size > rules.settings.maxMediaSize) return this.#tooLarge();
    if (path === null) return unwanted('its body is empty');
    const found = await mediaTypeOf(head);
    if (!found) return this.#readAsPage(content, path);
    // Only ffmpeg can tell whether a container holds a picture or just sound.
    const kinds = found.kind === 'images' ? ['images'] : ['video', 'audio'];
    if (!rules.settings.media.some((kind) => kinds.includes(kind)))
      return unwanted(`it is ${found.type}; --media ${found.kind} keeps it`);

    const hash = this.#spool.digest();
    if (this.#hasFile && hash === task.contentHash) return { outcome: 'unchanged', ...validatorsOf(response) };
    this.#visit.record(MEDIA_FILES, { ...found, hash });
    const unread = { textHash: null, charset: null, title: null, description: null, language: null, canonical: null };
    return {
      outcome: 'stored',
      version: { ...unread, hash, contentType: found.type, size, data: null, near: null, location: null },
      cleanUp: () => removeSpool(path),
      body: { url: target.url, fetchedAt, address, hash, head: response, truncated: false, body: { path, size } },
      ...validatorsOf(response),
    };
  }

  #tooLarge(): VisitOutcome {
    const detail = `larger than --max-media-size ${formatSize(this.#visit.rules.settings.maxMediaSize)}`;
    return { outcome: 'failed', reason: 'too-large', detail };
  }

  /** A full disk is not the URL's fault, so it ends the run. */
  #closeSpool(): void {
    if (this.#spool.errored) throw this.#spool.errored;
    this.#spool.destroy();
  }

  /** Some servers compress even when asked not to. False if a coding is stated, and the bytes stay as they came. */
  async #decode({ headers }: ResponseHead): Promise<boolean> {
    const coding = headerValue(headers, 'content-encoding')?.trim().toLowerCase() ?? '';
    if (coding === '' || coding === 'identity' || this.#spool.path === null) return true;
    const codec = codecFor(coding);
    if (!codec) return false;
    const [coded, plain] = [this.#spool, new Spool()];
    try {
      if (await coded.decode(codec, plain, this.#visit.rules.settings.maxMediaSize)) this.#spool = plain;
    } finally {
      await (this.#spool === plain ? coded : plain).discard();
    }
    return this.#spool === plain;
  }

  /** Decodes a damaged or mislabelled coding in memory, as leniently as a page's. Null if nothing is missing. */
  async #decodeLeniently(response: ResponseHead): Promise<VisitOutcome | null> {
    const { maxSize } = this.#visit.rules.settings;
    const { path, size, head } = this.#spool;
    const wire = size > maxSize ? head : await readFile(path as string);
    const headers = ['content-encoding', headerValue(response.headers, 'content-encoding') ?? ''];
    const { body, coded, damaged, unreadable, tooLarge } = decodeBody({ ...response, headers, wire }, maxSize);
    if (unreadable) return { outcome: 'failed', reason: 'bad-response', detail: 'its coding cannot be read' };
    if (!coded) return null;
    if (damaged || tooLarge || size > maxSize)
      return retryOrGiveUp(this.#visit, this.#visit.task, 'reset', 'its compressed stream was cut short or damaged');
    await this.#spool.discard();
    this.#spool = new Spool();
    if (body.length > 0) this.#spool.write(body);
    this.#closeSpool();
    return null;
  }

  /** A URL has one row, so a page of the crawl that is also named as media, as by `og:video`, must stay a page. */
  async #readAsPage(content: Content, path: string): Promise<HandlerResult> {
    const { task, rules } = this.#visit;
    const { response } = content;
    const isPage =
      declaredTypeOf(headerValue(response.headers, 'content-type'))?.includes('html') &&
      this.#spool.size <= rules.settings.maxSize &&
      !rules.rejectionOf(task.target, { ...task, kind: 'page' }, task.inScope) &&
      (task.textHash !== null || !rules.hooks.filter);
    if (!isPage) return unwanted('its bytes are not those of an image, a video or audio');
    const wire = await readFile(path);
    const headers = response.headers.map((text, i) =>
      i % 2 === 0 && text.toLowerCase() === 'content-encoding' ? `X-Crawler-${text}` : text,
    );
    return this.#visit.readAsPage({ ...content, response: { ...response, headers, wire } });
  }
}
