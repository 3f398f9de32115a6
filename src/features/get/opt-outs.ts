import { hasPurpose, type Purpose, purposesIn } from '../../core/purposes.ts';
import type { HeaderList } from '../../core/response.ts';
import { fetchTdmFile, needsTdmFile } from '../../engine/handlers/tdm-file.ts';
import { siteSignalsOf } from '../../engine/visit/opt-outs.ts';
import type { Worker } from '../../engine/worker/worker.ts';
import { headerSignals, type PageSignal } from '../../parse/opt-outs/page-signals.ts';
import { refusalsOf, refusedBy } from '../../parse/opt-outs/refusals.ts';
import { hostOf } from '../../url/host.ts';
import type { ParsedUrl } from '../../url/parse-url.ts';

/** `objection` is the line that refuses `--purpose`, if one does. */
type ReadOptOuts = (
  headers: HeaderList,
  tags: readonly PageSignal[],
) => { optOuts: Purpose[]; objection: string | null };

/** Call it as soon as the URL has been loaded, while its host is still leased. Null if the worker was interrupted. */
export async function optOutReader(worker: Worker, target: ParsedUrl): Promise<ReadOptOuts | null> {
  const { politeBy, purpose } = worker.rules.settings;
  const host = worker.hosts.get(hostOf(target.hostname, politeBy));
  const page = { kind: 'page', target } as const;
  if (!host) return null;
  while (needsTdmFile(worker, host, page)) {
    if (worker.state.stopping || worker.state.isStoreUnavailable) return null;
    await fetchTdmFile(worker, host, page);
  }
  // New rules make a host forget what it has read.
  if (!host.origins.get(target.origin)?.stored) return null;
  const site = siteSignalsOf(host, page);
  return (headers, tags) => {
    const refusals = refusalsOf(site, target, [...headerSignals(headers), ...tags]);
    const objection = purpose && refusals.find(({ refused }) => hasPurpose(refused, purpose));
    return { optOuts: purposesIn(refusedBy(refusals)), objection: objection?.source ?? null };
  };
}
