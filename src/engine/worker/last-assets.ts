// With --keep-assets, a run that reaches --max-pages first fetches what its pages need in order to be shown.
import type { QueuedUrl } from '../../store/frontier/read-queue.ts';
import type { Worker } from './worker.ts';

const EXTRA_WAIT_MS = 30_000;
/** Other workers serve hosts without telling this one, so the oldest are forgotten. */
const MAX_ASSET_HOSTS = 1000;

/** How long such a run waits for a host that another worker holds, or that asks for a pause. */
export const longestAssetWaitMs = ({ rules }: Worker): number => rules.settings.delay + EXTRA_WAIT_MS;

/** A retry may be far off, and is left to the next run. */
export const isLastAsset = ({ kind, queuePosition }: QueuedUrl): boolean => kind === 'asset' && queuePosition >= 0;

export function noteAssetHost({ assetHosts }: Worker, host: string): void {
  assetHosts.delete(host);
  if (assetHosts.add(host).size > MAX_ASSET_HOSTS) assetHosts.delete(assetHosts.values().next().value as string);
}
