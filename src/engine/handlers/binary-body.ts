// Binary bodies, such as PDFs, wait their turn for one child process, which is slower than the network.
import { systemClock } from '../../core/clock.ts';
import { Notifier } from '../../core/notifier.ts';
import { storableText } from '../../core/text.ts';
import type { DocumentReader } from '../../parse/document-readers.ts';
import type { ParsedDocument } from '../../parse/read-page.ts';
import type { HandlerResult, VisitContext } from '../handler.ts';

const MAX_WAITING_BYTES = 32 * 2 ** 20;

let waitingBytes = 0;
export const binaryParsed = new Notifier(systemClock);

/** While this holds, no page is requested, since any reply may be one more such body. */
export const hasBinaryBacklog = (): boolean => waitingBytes > MAX_WAITING_BYTES;

type Body = { reader: DocumentReader | undefined; body: Buffer; parsed: ParsedDocument | null };

/** Null if the worker stops first, or if the URL is blocked meanwhile and so could be stored after a purge. */
export async function withBinaryParsed<Page extends Body>(visit: VisitContext, page: Page): Promise<Page | null> {
  const { signal, clock } = visit;
  waitingBytes += page.body.length;
  try {
    const parsed = await page.reader?.parse(page.body, null, { signal, clock });
    return visit.rules.blocked(visit.task.target) ? null : { ...page, parsed };
  } catch (error) {
    if (signal.aborted) return null;
    throw error;
  } finally {
    waitingBytes -= page.body.length;
    binaryParsed.notify();
  }
}

/** A body whose text cannot be read is stored all the same, with the reason. */
export function withProblem(result: HandlerResult, { parsed }: Body): HandlerResult {
  const problem = parsed?.problem;
  if (!problem || (result.outcome !== 'stored' && result.outcome !== 'unchanged') || result.reason) return result;
  return { ...result, reason: problem.reason, detail: storableText(problem.detail) };
}
