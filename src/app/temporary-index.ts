import type { CrawlContext } from '../feature-support/context.ts';

/**
 * Runs a search. Where a folder store's index is behind and cannot be written, it runs again on a connection of its own,
 * whose temporary tables hide those of the index.
 */
export async function orWithTemporaryIndex<T>(
  context: CrawlContext,
  search: (context: CrawlContext) => Promise<T>,
): Promise<T> {
  const { folder } = context;
  try {
    return await search(context);
  } catch (error) {
    const { cannotWrite } = await import('../store/drivers/sqlite/errors.ts');
    const isRefused = error instanceof Error && cannotWrite(error.cause);
    if (folder === null || !isRefused || !(await context.exists())) throw error;
  }
  const message = `The search index in ${folder} is behind and cannot be written, so a temporary one is built for each search.`;
  context.notify({ level: 'warning', code: 'index-temporary', message });
  const { openWithTemporaryIndex } = await import('../store/drivers/sqlite/temporary-index.ts');
  const db = await openWithTemporaryIndex(folder, context.clock);
  return search({ ...context, database: async () => db }).finally(() => db.close());
}
