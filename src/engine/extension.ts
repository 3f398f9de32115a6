import type { Settings } from '../core/settings/settings.ts';
import type { UrlKind } from '../core/url-kinds.ts';
import type { Sql, Transaction } from '../store/database.ts';
import type { UrlKey } from '../store/frontier/requeue.ts';
import type { VisitResult } from '../store/frontier/visit-result.ts';
import type { PageStep, Recorder, Renderer, ResourceHandler, RowType } from './handler.ts';
import type { DiscoveryInfo } from './rules/crawl-rules.ts';

/**
 * How a feature joins the crawl. Every worker loads every extension, so its file imports the rest inside `load`.
 *
 * @example
 * const SIZES: RowType<{ key: string; size: number }> = {};
 * const onPage: PageStep = (visit, html) => ({
 *   comparable: () => '',
 *   apply: () => visit.record(SIZES, { key: visit.task.key, size: html.length }),
 * });
 * export const extension: Extension = {
 *   load: async () => ({ onPage }),
 *   write: (tx, { rowsOf }) => insertSizes(tx, rowsOf(SIZES)),
 *   purge: deleteSizes,
 * };
 */
export interface Extension {
  /** Called when a worker starts, and whenever the settings change. Null if they do not ask for the feature. */
  load?(settings: Settings, sql: Sql): Promise<VisitSteps | null>;
  /**
   * Writes the feature's own tables in each commit, after the results, whatever the settings are.
   * It must change nothing else, since the transaction may be rolled back and run again.
   */
  write?(tx: Transaction, commit: ExtensionCommit): Promise<void>;
  /** Removes what the feature derived from these URLs, in the transaction that purges their content. */
  purge?(tx: Transaction, urls: readonly UrlKey[]): Promise<void>;
  /** The same for rows that refer to bodies. It resolves to those bodies, each with the key of its URL. */
  purgeBodies?(tx: Transaction, urls: readonly UrlKey[]): Promise<{ key: string; hash: string }[]>;
}

/** What an extension adds to visits under one revision of the settings. */
export interface VisitSteps {
  /** One here replaces the engine's own for that kind. A URL whose kind has no handler ends as `skipped`. */
  handlers?: Partial<Record<UrlKind, ResourceHandler>>;
  onPage?: PageStep;
  /** Only one extension may have one. */
  renderer?: Renderer;
  /** Only one extension may have one. */
  recorder?: Recorder;
  /** The kind to fetch a URL as. It is asked about each link, and each queued URL that has no content yet. */
  kindOf?(url: DiscoveryInfo, inScope: boolean): UrlKind;
}

export interface ExtensionCommit {
  results: readonly VisitResult[];
  /** The worker's wall time. */
  now: number;
  /** What the visits of this commit passed to `record`. */
  rowsOf<Row>(type: RowType<Row>): Row[];
}

/** The steps of all extensions together. */
export interface LoadedSteps {
  handlers: Partial<Record<UrlKind, ResourceHandler>>;
  pageSteps: readonly PageStep[];
  renderer: Renderer | null;
  recorder: Recorder | null;
  kindRules: readonly NonNullable<VisitSteps['kindOf']>[];
}

export async function loadSteps(extensions: readonly Extension[], settings: Settings, sql: Sql): Promise<LoadedSteps> {
  const all = await Promise.all(extensions.map(({ load }) => load?.(settings, sql)));
  return {
    handlers: Object.assign({}, ...all.map((steps) => steps?.handlers)),
    pageSteps: all.flatMap((steps) => steps?.onPage ?? []),
    renderer: all.find((steps) => steps?.renderer)?.renderer ?? null,
    recorder: all.find((steps) => steps?.recorder)?.recorder ?? null,
    kindRules: all.flatMap((steps) => steps?.kindOf ?? []),
  };
}
