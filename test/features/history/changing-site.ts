import { createHash } from 'node:crypto';
import { onTestFinished } from 'vitest';
import { openContext } from '../../../src/app/open-context.ts';
import { collect } from '../../support/crawl.ts';
import { page, startSite } from '../../support/site.ts';

export const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

/** Crawls a site whose every path is a seed. `change` edits pages, and crawls them all again. */
export async function changingSite(store, pages, options = {}) {
  const site = await startSite(pages);
  const crawl = await store.crawl(Object.keys(pages).map(site.url), options);
  async function change(edits = {}) {
    const added = Object.keys(edits).filter((path) => !(path in pages));
    Object.assign(pages, edits);
    await crawl.recrawl();
    if (added.length > 0) await crawl.seed(added.map(site.url));
    await crawl.work();
  }
  return { site, crawl, change };
}

/** `/0` to `/count-1`, which differ for each edition. */
export const edition = (name, count) =>
  Object.fromEntries(Array.from({ length: count }, (_, i) => [`/${i}`, page(`${name} ${i}`)]));

export const briefly = (changes) => changes.map(({ change, url }) => `${change} ${new URL(url).pathname}`);

const VERSION_FIELDS = `url hasContent changedAt contentType charset size title description language canonical
  contentHash duplicateOf data`.split(/\s+/);

const versionPart = (record) => Object.fromEntries(VERSION_FIELDS.map((name) => [name, record[name]]));

/** What a consumer holds after applying these changes. */
export function applied(changes) {
  const corpus = {};
  for (const change of changes) {
    if (change.change === 'removed') delete corpus[change.url];
    else corpus[change.url] = versionPart(change);
  }
  return corpus;
}

export const exported = async (crawl) => applied(await collect(crawl.records()));

/** Takes and acknowledges all that a consumer has not had. */
export async function drain(crawl, options) {
  const changes = await collect(crawl.feed({ consumer: 'index', ...options }));
  await changes.at(-1)?.ack();
  return changes;
}

/** The store from the inside. */
export function contextOf({ store, schema }) {
  const context = openContext({ store, ...(schema && { schema }) });
  onTestFinished(() => context.close());
  return context;
}
