import { existsSync } from 'node:fs';
import { tell } from '../../../feature-support/commands/output.ts';

export interface SeedSources {
  urls: string[];
  files: (string | AsyncIterable<Buffer>)[];
  isEmpty: boolean;
}

const FILE_NAME = /^(?:-$|s3:\/\/|[./~\\])|\\|\.(?:txt|csv|tsv|gz|list|lst)$|^[^.:]*$/i;

const namesFile = (item: string): boolean => !/^https?:\/\//i.test(item) && (FILE_NAME.test(item) || existsSync(item));

/** `configured` is `seeds` from a variable or the config file, which may hold URLs as well as files. --seeds replaces it. */
export function seedSources(
  urls: readonly string[],
  flag: readonly string[] | undefined,
  configured: readonly string[],
): SeedSources {
  const names = [...new Set(flag ?? configured.filter(namesFile))];
  const allUrls = [...urls, ...(flag ? [] : configured.filter((item) => !namesFile(item)))];
  if (names.includes('-') && process.stdin.isTTY) tell('Type the seeds, one a line, and end with Ctrl-D.');
  const files = names.map((name) => (name === '-' ? process.stdin : name));
  return { urls: allUrls, files, isEmpty: allUrls.length + files.length === 0 };
}
