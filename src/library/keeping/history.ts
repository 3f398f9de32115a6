import type { Page } from '../../model/record.ts';
import {
  chooseVersion,
  historyOf,
  newestVersion,
  type PageVersion,
  pageVersionOf,
  recordWith,
  type VersionChoice,
} from '../../reports/history.ts';
import { isoTime } from '../../reports/time.ts';
import type { VersionRow } from '../../reports/versions.ts';
import type { CrawlContext } from '../context.ts';
import { pageOf } from '../reporting/pages.ts';

export interface PageDiff {
  url: string;
  /** Null when no version before `to` is kept. There is then nothing to compare. */
  from: PageVersion | null;
  to: PageVersion;
  /** A unified diff of the visible text. It is empty when the text is the same. */
  diff: string;
}

export async function history(context: CrawlContext, url: string): Promise<PageVersion[]> {
  const { row, versions } = await historyOf(await context.database(), url);
  return versions.map((version) => pageVersionOf(row, version));
}

export async function pageAt(
  context: CrawlContext,
  url: string,
  at: VersionChoice,
): Promise<Page & { version: number }> {
  const db = await context.database();
  const past = await historyOf(db, url);
  const chosen = chooseVersion(past, '--at', at, context.clock.now());
  return Object.assign(pageOf(context, await recordWith(db, past, chosen)), { version: chosen.version });
}

export async function diff(
  context: CrawlContext,
  url: string,
  choices: { from?: VersionChoice; to?: VersionChoice },
): Promise<PageDiff> {
  const db = await context.database();
  const past = await historyOf(db, url);
  const now = context.clock.now();
  const to = choices.to === undefined ? newestVersion(past) : chooseVersion(past, '--to', choices.to, now);
  const from =
    choices.from === undefined
      ? past.versions.findLast(({ version }) => version < to.version)
      : chooseVersion(past, '--from', choices.from, now);
  const result = {
    url: past.row.url,
    from: from ? pageVersionOf(past.row, from) : null,
    to: pageVersionOf(past.row, to),
  };
  if (!from) return { ...result, diff: '' };

  const { textDiff } = await import('../../reports/text-diff.ts');
  const textOf = async (version: VersionRow): Promise<string> =>
    pageOf(context, await recordWith(db, past, version)).text();
  const labelOf = ({ version, changed_at }: VersionRow): string =>
    `${result.url} (version ${version}, ${isoTime(changed_at)})`;
  return {
    ...result,
    diff: textDiff(await textOf(from), await textOf(to), { before: labelOf(from), after: labelOf(to) }),
  };
}
