import { onTestFinished } from 'vitest';
import { openDatabase, storeLocationOf } from '../../../src/app/drivers.ts';
import { systemClock } from '../../../src/core/clock.ts';
import { links, prose, startSite } from '../../support/site.ts';

export const article = (title, text = '') => `<title>${title}</title><p>${text}</p><p>${prose(title + text)}</p>`;

/** A site whose front page links to all of `pages`, which may change. */
export const siteOf = (pages, options) =>
  startSite((path) => (path === '/' ? links(...Object.keys(pages)) : pages[path]), options);

export const pathsFound = async (crawl, query, options) =>
  (await crawl.search(query, options)).map(({ url }) => new URL(url).pathname);

export async function databaseOf(store) {
  const db = await openDatabase(storeLocationOf(store), systemClock, false);
  onTestFinished(() => db.close());
  return db;
}

export async function recrawl(crawl) {
  await crawl.recrawl();
  await crawl.work();
}
