import { readHttpSeeds, readSeededScopes } from '../../store/frontier/scopes.ts';
import { hostOf } from '../../url/host.ts';
import { type ParsedUrl, parseUrl } from '../../url/parse-url.ts';
import { inScope, scopeEntryOf, siteOf } from '../../url/scope.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import type { WorkerState } from '../worker/worker-state.ts';

async function getsHeaders(worker: WorkerState, target: ParsedUrl): Promise<boolean> {
  const site = siteOf(target.hostname);
  const { all, byHttp, lacksSchemes } = await readSeededScopes(worker.db, site);
  if (!inScope(target, 'site', all)) return false;
  if (target.url.startsWith('https:') || inScope(target, 'site', byHttp)) return true;
  if (lacksSchemes) {
    const { politeBy } = worker.rules.settings;
    const urls = await readHttpSeeds(worker.db, [hostOf(site, politeBy), hostOf(`www.${site}`, politeBy)]);
    if (urls.some((url) => inScope(target, 'site', [scopeEntryOf(parseUrl(url) as ParsedUrl)]))) return true;
  }
  const message = `--header values are not sent to ${target.origin}, which is not encrypted. To send them, add ${target.origin}/ as a seed.`;
  worker.notify({ level: 'warning', code: 'header-withheld', message });
  return false;
}

/** Finds out whether --header values go to this origin: it is on a seed's site, and no less secure than that seed. */
export async function checkSeeded(worker: WorkerState, host: LeasedHost, target: ParsedUrl): Promise<void> {
  const origin = host.origins.get(target.origin) ?? { robots: null, expiresAt: 0, refusal: null, isSeeded: null };
  host.origins.set(target.origin, origin);
  if (worker.rules.settings.header.length > 0) origin.isSeeded ??= await getsHeaders(worker, target);
}
