import { expect, test } from 'vitest';
import { filledStore } from '../support/filled-store.ts';
import { describeOnCitus } from '../support/servers.ts';

describeOnCitus('a statement that a data node is slow to answer', (cluster) => {
  test('is not taken for a lost connection', async () => {
    const { db, add } = await filledStore(cluster.url);
    await add('https://a.test/');
    // Longer than two of the watchdog's checks.
    expect(await db.all('SELECT host, pg_sleep(6.5 + depth) FROM urls')).toMatchObject([{ host: 'a.test' }]);
  });
});
