import { mediaTypeOf } from '../../core/content-type.ts';
import type { Mark } from '../../core/marks.ts';
import { decodeText } from '../../parse/charset.ts';
import { htmlReader, readerFor } from '../../parse/document-readers.ts';
import { changedWords } from './changed-words.ts';
import { differingParts } from './markup-diff.ts';
import { textDiff } from './text-diff.ts';

export interface PageBody {
  bytes: Buffer;
  contentType: string | null;
  charset: string;
}

type DiffJob = { before: PageBody; after: PageBody; labels: { before: string; after: string }; marks: boolean };

const readerOf = ({ bytes, contentType }: PageBody) => readerFor(mediaTypeOf(contentType), bytes);
const textOf = async (body: PageBody): Promise<string> => readerOf(body)?.text(body) ?? '';
const htmlOf = (body: PageBody): string => (readerOf(body) === htmlReader ? decodeText(body.bytes, body.charset) : '');

/** Runs in the page process, since comparing large pages can take seconds. */
export async function run({
  before,
  after,
  labels,
  marks,
}: DiffJob): Promise<{ diff: string; parts: string[]; words: Mark[] }> {
  const diff = textDiff(await textOf(before), await textOf(after), labels);
  if (diff === '') return { diff, parts: differingParts(htmlOf(before), htmlOf(after)), words: [] };
  return { diff, parts: [], words: marks ? changedWords(diff) : [] };
}
