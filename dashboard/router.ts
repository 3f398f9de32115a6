import { type QueryValue, queryOf } from './api.ts';

// The view and its parameters live in the URL fragment, as in #/hosts?sort=delay, so that Back and bookmarks work.
export type Params = Record<string, string | undefined>;

export function hrefOf(view: string, values: Record<string, QueryValue> = {}): string {
  const query = queryOf(values);
  return `#/${view}${query && `?${query}`}`;
}

/** Going to where the page already is reads it again. */
export function go(view: string, values?: Params): void {
  const before = location.hash;
  location.hash = hrefOf(view, values);
  if (location.hash === before) refreshNow();
}

export function currentLocation(): { view: string; values: Params } {
  const [, view = '', query = ''] = /^#\/([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { view, values: Object.fromEntries(new URLSearchParams(query)) };
}

/** Asks the dashboard to read everything again, after an action has changed it. */
export const refreshNow = () => dispatchEvent(new Event('changed'));
