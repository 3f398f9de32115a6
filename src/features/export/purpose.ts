import type { CrawlContext } from '../../feature-support/context.ts';
import { bodySourceOf } from '../../feature-support/pages.ts';
import { signalsReader } from '../../store/read/opt-outs.ts';
import { PurposeFilter } from '../../store/read/purpose-filter.ts';
import type { Exporter, ExportOptions, Written } from './types.ts';

/** Runs a format without the pages that refuse `options.purpose`, if there is one. */
export async function writeForPurpose(
  context: CrawlContext,
  options: ExportOptions,
  { takes, write }: Pick<Exporter, 'takes' | 'write'>,
): Promise<Written> {
  if (options.purpose === undefined) {
    // Only the formats that write whole records show `optOuts`.
    const readSignals = takes.includes('with') ? signalsReader(await bodySourceOf(context)) : undefined;
    return write(context, { ...options, readSignals });
  }
  const byPurpose = new PurposeFilter(await bodySourceOf(context), options.purpose);
  const written = await write(context, { ...options, byPurpose });
  const { leftOut, purpose } = byPurpose;
  const message = `Left out ${leftOut.toLocaleString('en')} URL${leftOut === 1 ? '' : 's'} for which the site refuses ${purpose}. "why URL" cites the line.`;
  if (leftOut > 0) context.notify({ level: 'info', code: 'opted-out', message });
  byPurpose.warn();
  return { ...written, optedOut: leftOut };
}
