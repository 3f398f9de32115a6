// With --keep-assets, each visit also records its exchange and enqueues what its URL needs in order to be shown.
import { BoundedMap } from '../../../core/bounded-map.ts';
import type { ResponseHead } from '../../../core/response.ts';
import type { Settings } from '../../../core/settings/settings.ts';
import type { VisitSteps } from '../../../engine/extension.ts';
import {
  type HandlerResult,
  type Recorder,
  type ResourceHandler,
  TRY_AGAIN,
  type VisitContext,
  type VisitOutcome,
} from '../../../engine/handler.ts';
import type { Purpose, RecordedReply, Transcript } from '../../../engine/recorder.ts';
import { retryOrGiveUp } from '../../../engine/visit/failures.ts';
import { describeStandIn } from '../../../engine/visit/stand-in.ts';
import { decodeBody } from '../../../http/codecs/decode-body.ts';
import type { BodyPlan } from '../../../http/transport.ts';
import { isRetryable } from '../../../policy/retry.ts';
import type { Sql } from '../../../store/database.ts';
import { type ParsedUrl, parseUrl } from '../../../url/parse-url.ts';
import { EXCHANGES, hasContent, headOf, latestExchanges } from '../tables/exchanges.ts';
import { assetHandler, overMaxSize, storeAsset } from './asset-handler.ts';
import { bodyOf, exchangeRow, type KeptBody } from './exchange-row.ts';
import { enqueueNested, enqueueUnsent, onPage, recordUses } from './requisites.ts';

/** Of a redirect or an error reply. */
const MAX_UNREAD_BYTES = 2 ** 20;
const SITEMAP_REASONS = ['sitemap', 'no-sitemap'];

const wentWell = ({ outcome }: HandlerResult): boolean => outcome === 'stored' || outcome === 'unchanged';

/** What is skipped after its request, as for noindex, must not be kept. What is tried again may yet be skipped. */
const mayKeepContent = (result: HandlerResult): boolean =>
  result.outcome !== 'try-again' && (result.outcome !== 'skipped' || SITEMAP_REASONS.includes(result.reason ?? ''));

/** A link to a file that is no page, such as an image or a download, is part of the site too. */
function keepLinkedFile(
  visit: VisitContext,
  { result, failure, startedAt }: Transcript,
  skipped: VisitOutcome,
): VisitOutcome {
  if (failure?.kind === 'too-large') return { ...skipped, detail: `it is no page, and ${overMaxSize(visit)}` };
  if (failure)
    return retryOrGiveUp(visit, visit.task, failure.kind === 'timeout' ? 'timeout' : 'reset', failure.detail);
  if (result.skipped || describeStandIn(result)) return skipped;
  visit.changeKind('asset');
  return visit.skipIfOptedOut() ?? storeAsset(visit, { ...result, fetchedAt: startedAt });
}

/** The handler has hashed the body of a new version already, and a download to a file has left none in memory. */
function bodyOfVisit({ task, rules }: VisitContext, transcript: Transcript, result: HandlerResult): KeptBody {
  const { bytes, response } = transcript.result;
  if (
    result.outcome === 'stored' &&
    result.body &&
    !result.reply &&
    typeof result.version === 'object' &&
    response.status !== 304
  ) {
    const { body, version } = result;
    if (version.size > 0) return { hash: body.hash, size: version.size, body, truncated: body.truncated };
  }
  if (response.wire.length > 0 || bytes === 0) return bodyOf(transcript, rules.settings.maxSize);
  const isStored = result.outcome === 'unchanged';
  return { hash: isStored ? task.contentHash : null, size: isStored ? bytes : 0, body: null, truncated: !isStored };
}

/** A 2xx reply without its body would hide the last one that had it. */
const isWorthKeeping = ({ result }: Transcript, { hash, truncated }: KeptBody): boolean =>
  result.response.status >= 300 || hash !== null || !truncated;

class ExchangeRecorder implements Recorder {
  readonly #sql: Sql;
  readonly #maxSize: number;
  /** The loads that have replaced those of earlier cycles. Every page may repeat one, and each would search its rows. */
  readonly #replaced = new BoundedMap<true>(4096);

  constructor(sql: Sql, maxSize: number) {
    this.#sql = sql;
    this.#maxSize = maxSize;
  }

  planUnread({ status }: ResponseHead, purpose: Purpose): BodyPlan {
    if (purpose === 'probe') return { skip: true };
    if (status >= 300) return { maxBytes: Math.min(this.#maxSize, MAX_UNREAD_BYTES), keepStart: true };
    return purpose === 'page' ? { maxBytes: this.#maxSize } : { skip: true };
  }

  record(transcript: Transcript, commit: Pick<VisitContext, 'record'>): void {
    const kept = bodyOf(transcript, this.#maxSize);
    if (!isWorthKeeping(transcript, kept)) return;
    const row = exchangeRow(transcript, kept, false);
    const name = `${row.cycle} ${row.key}${row.variant}`;
    if (this.#replaced.get(name)) row.replaces = 'none';
    if (row.replaces === 'all') this.#replaced.set(name, true);
    commit.record(EXCHANGES, row);
  }

  async recall(host: string, { key }: ParsedUrl): Promise<RecordedReply | null> {
    const exchanges = await latestExchanges(this.#sql, { host, key });
    const [latest] = exchanges;
    const answer = latest?.status === 304 ? exchanges.find(hasContent) : latest;
    if (!latest || !answer || answer.truncated || isRetryable(answer.status)) return null;
    return { ...latest, head: headOf(answer), hash: answer.hash };
  }

  async visit(visit: VisitContext, handler: ResourceHandler): Promise<HandlerResult> {
    const { task } = visit;
    if (task.kind === 'probe') return handler.visit(visit);
    const recordedHead = await this.#checkValidators(visit);
    let result = await handler.visit(visit);
    const { transcript } = visit;
    if (transcript && result.outcome === 'skipped' && result.reason === 'content-type') {
      if (task.kind === 'media') {
        visit.changeKind('asset');
        return TRY_AGAIN;
      }
      // A page that has turned into a file is removed first, so that the feed says so.
      if (task.kind === 'page' && task.contentHash === null) result = keepLinkedFile(visit, transcript, result);
    }
    if (transcript && (transcript.result.response.status >= 300 || mayKeepContent(result))) {
      const kept = bodyOfVisit(visit, transcript, result);
      const row = exchangeRow(transcript, kept, task.contentHash !== null);
      if (isWorthKeeping(transcript, kept)) visit.record(EXCHANGES, { ...row, purpose: task.kind });
    }
    await this.#noteNeeds(visit, result, recordedHead);
    return result;
  }

  /** A 304 may confirm only a reply that is on record. Resolves to the head of that reply. */
  async #checkValidators({ task }: VisitContext): Promise<ResponseHead | null> {
    if (task.etag === null && task.lastModified === null) return null;
    const exchanges = await latestExchanges(this.#sql, task);
    const content = exchanges.find(hasContent);
    if (content && exchanges.some(({ startedAt }) => startedAt === task.fetchedAt)) return headOf(content);
    Object.assign(task, { etag: null, lastModified: null });
    return null;
  }

  async #noteNeeds(visit: VisitContext, result: HandlerResult, recordedHead: ResponseHead | null): Promise<void> {
    const { task, target, reply } = visit;
    const used = [...visit.loaded, ...(target.key === task.key ? [] : [{ target }])];
    if (result.outcome === 'redirect' && task.kind !== 'page' && task.kind !== 'sitemap')
      used.push({ target: parseUrl(result.redirectTo as string) as ParsedUrl });
    recordUses(visit, used, wentWell(result) || result.outcome === 'redirect');
    if (result.outcome === 'try-again' || !wentWell(result) || !reply) return;
    if (result.loads) enqueueUnsent(visit, result);
    if (task.kind === 'media') return;
    if (reply.status !== 304) await enqueueNested(visit, reply, async () => decodeBody(reply, this.#maxSize).body);
    else if (recordedHead) await enqueueNested(visit, recordedHead, async () => (await visit.readStored())?.body);
  }
}

export function captureSteps({ maxSize }: Settings, sql: Sql): VisitSteps {
  return { handlers: { asset: assetHandler }, onPage, recorder: new ExchangeRecorder(sql, maxSize) };
}
