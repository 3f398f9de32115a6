// The list of the files that exports have written into a mirror, so that --prune touches no others.
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { orNull } from '../../../core/errors.ts';
import type { Folder } from '../../export/index.ts';
import { isMirrorPath } from './names.ts';

export const FILE_LIST = '.treadlight-mirror.jsonl';

export interface ListedFile {
  path: string;
  url: string;
}

export const lineOf = ({ path, url }: ListedFile): Buffer => Buffer.from(`${JSON.stringify({ path, url })}\n`);

/** The list may have been edited, so a line that could not be ours is passed over. */
export async function* listedFiles(folder: Folder): AsyncGenerator<ListedFile> {
  const stream = await folder.open(FILE_LIST);
  for await (const line of stream ? createInterface({ input: Readable.from(stream) }) : []) {
    const { path, url } = orNull<Record<string, unknown>>(() => JSON.parse(line)) ?? {};
    if (
      typeof path === 'string' &&
      typeof url === 'string' &&
      isMirrorPath(path) &&
      /^https?:/.test(url) &&
      URL.canParse(url)
    )
      yield { path, url };
  }
}
