import { isDeepStrictEqual } from 'node:util';
import type { Page } from '../../core/record.ts';
import { isoTime } from '../../core/time.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { pageOf } from '../../feature-support/pages.ts';
import type { VersionRow } from '../../store/read/versions.ts';
import type { PageBody } from '../inspect/page-tasks.ts';
import {
  chooseVersion,
  historyOf,
  newestVersion,
  type PageVersion,
  pageVersionOf,
  recordWith,
  type VersionChoice,
} from './versions.ts';

export interface PageDiff {
  url: string;
  /** Null when no version before `to` is kept. There is then nothing to compare. */
  from: PageVersion | null;
  to: PageVersion;
  /** A unified diff of the visible text. It is empty when the text is the same. */
  diff: string;
  /** When the text is the same, what differs instead, in words such as `title`, `links` and `JSON-LD`. */
  otherChanges: string[];
}

const FIELD_NAMES = {
  title: 'title',
  description: 'description',
  language: 'language',
  canonical: 'canonical link',
  data: 'extracted data',
} as const;

function otherChangesOf(from: PageVersion, to: PageVersion, parts: string[]): string[] {
  const fields = (Object.keys(FIELD_NAMES) as (keyof typeof FIELD_NAMES)[]).filter(
    (field) => !isDeepStrictEqual(from[field], to[field]),
  );
  const changes = [...fields.map((field) => FIELD_NAMES[field]), ...parts];
  return changes.length === 0 && from.contentHash !== to.contentHash ? ['other parts of the source'] : changes;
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
  if (!from || !result.from) return { ...result, diff: '', otherChanges: [] };

  const { inPageProcess } = await import('../inspect/page-process.ts');
  const bodyOf = async (version: VersionRow): Promise<PageBody> => {
    const page = pageOf(context, await recordWith(db, past, version));
    return { bytes: await page.body(), contentType: page.contentType, charset: page.charset ?? 'utf-8' };
  };
  const labelOf = ({ version, changed_at }: VersionRow): string =>
    `${result.url} (version ${version}, ${isoTime(changed_at)})`;
  const job = {
    before: await bodyOf(from),
    after: await bodyOf(to),
    labels: { before: labelOf(from), after: labelOf(to) },
  };
  const { diff, parts } = await inPageProcess('diff', job, context.closing);
  return { ...result, diff, otherChanges: diff === '' ? otherChangesOf(result.from, result.to, parts) : [] };
}
