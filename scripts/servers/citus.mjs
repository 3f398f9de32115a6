import { startPostgres } from './postgres.mjs';

const SETTINGS = {
  shared_preload_libraries: 'citus',
  // Shards move by logical replication.
  wal_level: 'logical',
  'citus.local_hostname': '127.0.0.1',
  'citus.node_conninfo': 'sslmode=disable',
  // It would report to its makers.
  'citus.enable_statistics_collection': 'off',
};

/**
 * A Citus coordinator, with `nodes` data nodes. Options: `nodes`, `shards` for each table, and `settings` for every server.
 * The handle is the coordinator's, with `nodes`, `addNode()` and `createDatabase(name)`.
 */
export async function startCitus({ nodes: count = 2, shards = 4, settings = {} } = {}) {
  const servers = [];
  const stop = async () => void (await Promise.all(servers.map((server) => server.stop())));

  async function startServer() {
    const server = await startPostgres({ settings: { ...SETTINGS, 'citus.shard_count': shards, ...settings } });
    servers.push(server);
    await server.sql('CREATE EXTENSION citus');
    return server;
  }

  const register = ({ port }) => `SELECT citus_add_node('127.0.0.1', ${port})`;
  const started = await Promise.allSettled(Array.from({ length: count + 1 }, startServer));
  try {
    const [coordinator, ...nodes] = started.map(({ value, reason }) => value ?? Promise.reject(reason));
    await Promise.all([coordinator, ...nodes]);

    async function formCluster(database) {
      await coordinator.sql(`SELECT citus_set_coordinator_host('127.0.0.1', ${coordinator.port})`, database);
      for (const node of nodes) await coordinator.sql(register(node), database);
    }

    await formCluster('postgres');
    return Object.assign(Object.create(coordinator), {
      nodes,
      stop,
      /** Starts another data node. Shards move to it only when they are told to. */
      async addNode() {
        nodes.push(await startServer());
        await coordinator.sql(register(nodes.at(-1)));
        return nodes.at(-1);
      },
      /** Resolves to the URL of a new database on the same servers. */
      async createDatabase(name) {
        for (const server of servers) {
          await server.sql(`CREATE DATABASE ${name}`);
          await server.sql('CREATE EXTENSION citus', name);
        }
        await formCluster(name);
        return coordinator.url.replace(/postgres$/, name);
      },
    });
  } catch (error) {
    await stop();
    throw error;
  }
}
