import { mediaTypeOf } from '../../core/content-type.ts';
import { decodeText } from '../../parse/charset.ts';
import { htmlReader, readerFor } from '../../parse/document-readers.ts';
import { differingParts } from './markup-diff.ts';
import { textDiff } from './text-diff.ts';

export interface PageBody {
  bytes: Buffer;
  contentType: string | null;
  charset: string;
}

type DiffJob = { before: PageBody; after: PageBody; labels: { before: string; after: string } };

const readerOf = ({ bytes, contentType }: PageBody) => readerFor(mediaTypeOf(contentType), bytes);
const textOf = async (body: PageBody): Promise<string> => readerOf(body)?.text(body) ?? '';
const htmlOf = (body: PageBody): string => (readerOf(body) === htmlReader ? decodeText(body.bytes, body.charset) : '');

/** Runs in the page process, since comparing large pages can take seconds. */
export async function run({ before, after, labels }: DiffJob): Promise<{ diff: string; parts: string[] }> {
  const diff = textDiff(await textOf(before), await textOf(after), labels);
  return { diff, parts: diff === '' ? differingParts(htmlOf(before), htmlOf(after)) : [] };
}
