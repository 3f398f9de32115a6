import { mediaTypeOf } from '../../core/content-type.ts';
import type { RawResponse, ResponseHead } from '../../core/response.ts';
import { type Document, type DocumentReader, readerFor } from '../../parse/document-readers.ts';
import type { OnLimit } from '../../parse/dom/walk-html.ts';
import { decodedBody } from '../../store/read/bodies.ts';

/** A reply as the blob store gives it, with the type and charset of its record. */
export interface StoredBody {
  response: RawResponse;
  contentType: string | null;
  /** Null for a body that is not text. */
  charset: string | null;
}

export interface DecodedBody {
  response: ResponseHead;
  document: Document;
  /** Undefined for a body that has no text. */
  reader: DocumentReader | undefined;
}

/**
 * Work on one body that any thread can do. Its input and output are plain data.
 * It has no effect but its output and its calls of `onLimit`, so it may be run twice.
 */
export interface BodyTask<Input, Output> {
  /** The module under `features/` that exports this as `task`, such as `search/document-task`. */
  module: string;
  run(body: DecodedBody, input: Input, onLimit: OnLimit): Promise<Output>;
}

export type RunTask = <Input, Output>(
  task: BodyTask<Input, Output>,
  body: StoredBody,
  input: Input,
  onLimit: OnLimit,
) => Promise<Output>;

export function decode({ response, contentType, charset }: StoredBody): DecodedBody {
  const bytes = decodedBody(response);
  const reader = readerFor(mediaTypeOf(contentType), bytes);
  return { response, reader, document: { bytes, charset: charset ?? 'utf-8' } };
}

export const runInThisThread: RunTask = async (task, body, input, onLimit) => task.run(decode(body), input, onLimit);
