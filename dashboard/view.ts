import type * as routes from '../src/features/inspect/routes/crawl.ts';
import type { Result } from './api.ts';
import type { Child } from './dom.ts';
import type { Params } from './router.ts';

export type Status = Result<typeof routes.status>;

export interface View {
  title: string;
  /** Called at each refresh. Only what differs is changed on the page, so it must not keep the elements that it makes. */
  render(values: Params, status: Status): Child | Promise<Child>;
  /** False for a view that is read again only when the user asks. The page then says how old it is. */
  autoRefresh?: false;
  /** The parameters that change only a part of the view, so that the window stays where it is. */
  inPlace?: readonly string[];
  /** A form above the content. Refreshes keep what is typed in it. */
  controls?(values: Params, status: Status): Node;
  /** A number for the menu entry. */
  count?(status: Status): number;
  loadingText?: string;
  /** The menu entry to highlight, for a view that has none of its own. */
  section?: string;
}

/** Labels for the values of the search route's `in`. The view of a searchable feature adds its own. */
export const SEARCH_SCOPES: Record<string, string> = { '': 'Pages' };
