import { queryOf } from './api.js';

// Where the user is lives in the fragment, as in #/hosts?sort=delay, so that Back and bookmarks work.

export function hrefOf(view, values = {}) {
  const query = queryOf(values);
  return `#/${view}${query && `?${query}`}`;
}

export function go(view, values) {
  location.hash = hrefOf(view, values);
}

export function currentPlace() {
  const [, view = '', query = ''] = /^#\/([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { view, values: Object.fromEntries(new URLSearchParams(query)) };
}

/** Asks the dashboard to read everything again, after an action has changed it. */
export const refreshNow = () => dispatchEvent(new Event('changed'));
