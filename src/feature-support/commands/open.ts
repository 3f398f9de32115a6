import type { Crawl } from '../crawl.ts';
import type { CrawlOptions } from '../options.ts';
import type { ServerModule } from '../server.ts';
import { type CommandConfig, resolveConfig } from './config.ts';
import { BLOB_SETTINGS, type StoreFlags } from './options.ts';
import { tellNotice } from './output.ts';

interface Loaders {
  library(): Promise<{ openCrawl(options: CrawlOptions): Promise<Crawl> }>;
  server(): Promise<ServerModule>;
}

let loaders: Loaders;

/** The library and the server import the features, so commands cannot import them. cli/ passes them in at start-up. */
export function setLoaders(value: Loaders): void {
  loaders = value;
}

export const loadServer = (): Promise<ServerModule> => loaders.server();

/** Opens the crawl for `work`, and closes it afterwards. */
export async function withCrawl<T>(
  { store, schema, settings }: Omit<CommandConfig, 'seeds'>,
  { create }: { create: boolean },
  work: (crawl: Crawl) => Promise<T>,
): Promise<T> {
  const { openCrawl } = await loaders.library();
  const crawl = await openCrawl({
    ...(settings as CrawlOptions),
    ...(store !== undefined && { store }),
    ...(schema !== undefined && { schema }),
    ...(!create && { create }),
    onNotice: tellNotice,
  });
  try {
    const result = await work(crawl);
    await crawl.close();
    return result;
  } catch (error) {
    // The first failure is the one to report.
    await crawl.close().catch(() => {});
    throw error;
  }
}

/** For a `reportCommand`: the store must exist, and no setting but the location of its bodies is passed on. */
export async function withStore<T>(flags: StoreFlags, work: (crawl: Crawl) => Promise<T>): Promise<T> {
  return withCrawl(await resolveConfig(flags, BLOB_SETTINGS), { create: false }, work);
}
