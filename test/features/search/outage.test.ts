import { expect, onTestFinished, test } from 'vitest';
import { indexLag } from '../../../src/features/search/tables/lag.ts';
import { startRelay } from '../../cluster/relay.ts';
import { newStore } from '../../support/crawl.ts';
import { describeOnCitus, describeWith } from '../../support/servers.ts';
import { article, databaseOf, pathsFound, siteOf } from './support.ts';

function losesItsConnection(storeUrl) {
  test.each([true, false])('goes on to a current index (the commit was applied: %s)', async (applied) => {
    const url = new URL(storeUrl());
    const relay = await startRelay(Number(url.port));
    onTestFinished(() => relay.stop());
    url.port = String(relay.port);
    const [store, site] = [newStore(storeUrl()), await siteOf({ '/a': article('A', 'heron') })];
    const cut = relay.cutCommit("'heron':", applied);
    const crawl = await store.crawl(site.url(), { store: url.href, index: true });
    await cut;
    expect(await indexLag(await databaseOf(store))).toEqual({ changes: 0, oldestAt: null });
    expect(await pathsFound(crawl, 'heron')).toEqual(['/a']);
  });
}

describeWith(['postgres'], 'indexing that loses its connection on PostgreSQL', (servers) =>
  losesItsConnection(() => servers.postgres.url),
);
describeOnCitus('indexing that loses its connection on Citus', (cluster) => losesItsConnection(() => cluster.url));
