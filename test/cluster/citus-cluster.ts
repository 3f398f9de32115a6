import { startCitus } from '../../scripts/servers/citus.mjs';
import { startRelay } from './relay.ts';

/**
 * A Citus cluster of two data nodes, whose `crawlerUrl` logs in as an ordinary role. Citus recovers no commit by itself
 * here and that role may not, so one stays in doubt until `recover()`.
 */
export async function startFaultyCitus({ shards }) {
  const citus = await startCitus({ nodes: 2, shards, settings: { fsync: 'off', 'citus.recover_2pc_interval': -1 } });
  const [node] = citus.nodes;
  const relay = await startRelay(node.port);
  await citus.sql(
    `SELECT citus_update_node(nodeid, '127.0.0.1', ${relay.port}) FROM pg_dist_node WHERE nodeport = ${node.port}`,
  );
  await citus.sql('SELECT start_metadata_sync_to_all_nodes()');
  await citus.sql('CREATE ROLE crawler LOGIN; GRANT CREATE ON DATABASE postgres TO crawler');
  return Object.assign(Object.create(citus), {
    crawlerUrl: citus.url.replace('postgres@', 'crawler@'),
    /** Crashes the first data node between PREPARE and COMMIT PREPARED of a transaction that sends it `mark`. */
    async crashInCommit(mark) {
      await relay.cutPrepared(mark);
      await node.restart();
    },
    inDoubt: async () => Number(await node.sql('SELECT count(*) FROM pg_prepared_xacts')),
    recover: () => citus.sql('SELECT recover_prepared_transactions()'),
    stop: () => Promise.all([relay.stop(), citus.stop()]),
  });
}
