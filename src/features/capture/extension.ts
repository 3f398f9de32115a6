import type { Extension } from '../../engine/extension.ts';
import { deleteExchanges, EXCHANGES, writeExchanges } from './tables/exchanges.ts';
import { deleteUses, USES, writeUses } from './tables/uses.ts';

export const extension: Extension = {
  load: async (settings, sql) =>
    settings.keepAssets ? (await import('./record/steps.ts')).captureSteps(settings, sql) : null,
  // It runs without --keep-assets too, since a page that is removed ends what an earlier run recorded.
  async write(tx, { results, now, rowsOf }) {
    const removed = results
      .filter(({ version }) => version === 'remove')
      .map(({ queued: { host, key, cycle }, fetchedAt }) => ({ host, key, cycle, at: fetchedAt ?? Math.floor(now) }));
    await writeExchanges(tx, rowsOf(EXCHANGES), removed);
    await writeUses(tx, rowsOf(USES), removed);
  },
  purge: deleteUses,
  purgeBodies: deleteExchanges,
};
