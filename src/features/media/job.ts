import { fetchesPages } from '../../core/settings/settings.ts';
import type { Contributions } from '../../feature-support/context.ts';
import { pendingStates } from './tables/queue.ts';

const IS_CRAWLING = `SELECT 1 FROM workers, crawl, cycles
  WHERE workers.expires_at > NOW_MS AND cycles.id = crawl.cycle AND cycles.status IN ('queued', 'running') LIMIT 1`;

export const startJob: Required<Contributions>['job'] = async (context, { options, signal, fetchingEnded }) => {
  const { role, media } = await context.settings();
  const db = await context.database();
  const fetches = fetchesPages(role);
  const processes = role.length === 0 || role.includes('media');
  // A worker that stays may see --media set later, or files that another has downloaded.
  const mayGetFiles = media.length > 0 || options.untilDone === false;
  if (!mayGetFiles && !Object.values(await pendingStates(db)).some(Boolean)) return null;
  if (!processes) return { run: (await import('./download/spool.ts')).sweepScratch };

  const { MediaWorker } = await import('./process/media-worker.ts');
  const { blobs, clock, notify } = context;
  // Without the role `crawl`, the downloads to wait for are those of other workers.
  const mayGetMore = async (): Promise<boolean> =>
    !fetchingEnded.aborted || (!fetches && (await db.get(IS_CRAWLING)) !== undefined);
  const worker = new MediaWorker({ db, blobs, clock, notify, signal }, mayGetMore);
  fetchingEnded.addEventListener('abort', worker.wake);
  return {
    run: () => worker.run().finally(db.onWake(worker.wake)),
    observer: {
      committed({ results }) {
        if (results.some(({ queued, version }) => queued.kind === 'media' && typeof version === 'object'))
          worker.wake();
      },
    },
  };
};
