import { homedir } from 'node:os';
import { basename, isAbsolute, join, resolve } from 'node:path';

const NAME = 'hosts';

/** The user's store of robots.txt files and host delays, for requests that belong to no crawl. */
export function hostCacheFolder(): string {
  const { XDG_CACHE_HOME = '' } = process.env;
  // The XDG specification says to ignore a relative path.
  return resolve(isAbsolute(XDG_CACHE_HOME) ? XDG_CACHE_HOME : join(homedir(), '.cache'), 'treadlight', NAME);
}

/** The name is compared first, since a user may have no home folder. */
export const isHostCache = (folder: string | null): boolean =>
  folder !== null && basename(folder) === NAME && folder === hostCacheFolder();
