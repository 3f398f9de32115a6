import type * as routes from '../src/features/inspect/routes/crawl.ts';
import type { Result } from './api.ts';
import type { Child } from './dom.ts';
import type { Params } from './router.ts';

export type Status = Result<typeof routes.status>;

export interface View {
  title: string;
  render(values: Params, status: Status): Child | Promise<Child>;
  /** Render again at each refresh: always, or while this holds for what is shown. */
  autoRefresh?: true | ((content: Element) => boolean);
  /** A form above the content, which refreshes leave alone. */
  controls?(values: Params, status: Status): Node;
  /** A number for the menu entry. */
  count?(status: Status): number;
  loadingText?: string;
  /** The menu entry to highlight, for a view that has none of its own. */
  section?: string;
}

/** Labels for the values of the search route's `in`. The view of a searchable feature adds its own. */
export const SEARCH_SCOPES: Record<string, string> = { '': 'Pages' };
