import { spawnSync } from 'node:child_process';
import { accessSync, constants, existsSync, readdirSync, realpathSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const DEBIAN_POSTGRES = '/usr/lib/postgresql';
const CACHED_TOOLS = fileURLToPath(new URL('../../node_modules/.cache/treadlight-tools', import.meta.url));

const PROGRAMS = {
  postgres: { names: ['initdb'], title: 'PostgreSQL', remedy: 'apt-get install postgresql' },
  citus: { names: ['initdb'], extension: 'citus', title: 'Citus', remedy: "its makers' package for this PostgreSQL" },
  pgbouncer: { names: ['pgbouncer'], title: 'PgBouncer', remedy: 'apt-get install pgbouncer' },
  patroni: { names: ['patroni'], title: 'Patroni', remedy: 'apt-get install patroni python3-etcd' },
  etcd: { names: ['etcd'], title: 'etcd', remedy: 'apt-get install etcd-server' },
  nginx: { names: ['nginx'], title: 'nginx', remedy: 'apt-get install nginx-light' },
  zstd: { names: ['zstd'], title: 'Zstandard', remedy: 'apt-get install zstd' },
  redis: { names: ['redis-server', 'valkey-server'], title: 'Redis or Valkey', remedy: 'apt-get install redis-server' },
  s3: {
    names: ['weed'],
    title: 'SeaweedFS',
    remedy: 'micromamba create -y -p "$PWD/node_modules/.cache/treadlight-tools" -c conda-forge seaweedfs',
  },
};

export const SERVER_KINDS = ['postgres', 'pgbouncer', 'redis', 's3'];
export const CLUSTER_KINDS = ['postgres', 'redis', 's3'];

function searchFolders() {
  const tools = [process.env.TREADLIGHT_TOOLS, CACHED_TOOLS].filter(Boolean).map((folder) => join(folder, 'bin'));
  const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES).sort((a, b) => b - a) : [];
  const path = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  // Debian puts PgBouncer in a folder that only root has on its PATH.
  return [...tools, ...path, '/usr/sbin', ...versions.map((version) => join(DEBIAN_POSTGRES, version, 'bin'))];
}

function isExecutable(path) {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

function findProgram(kind) {
  return searchFolders()
    .flatMap((folder) => PROGRAMS[kind].names.map((name) => join(folder, name)))
    .find(isExecutable);
}

function isInstalled(kind) {
  if (!findProgram(kind)) return false;
  const { extension } = PROGRAMS[kind];
  if (!extension) return true;
  const { stdout } = spawnSync(postgresProgram('pg_config'), ['--sharedir'], { encoding: 'utf8' });
  return existsSync(join(stdout?.trim() ?? '', 'extension', `${extension}.control`));
}

/** One sentence for each of these kinds of server that is not installed, which says how to get it. */
export function missingServers(kinds = CLUSTER_KINDS) {
  return kinds
    .filter((kind) => !isInstalled(kind))
    .map((kind) => `${PROGRAMS[kind].title} is not installed. Get it with: ${PROGRAMS[kind].remedy}`);
}

export function requireProgram(kind) {
  const path = findProgram(kind);
  if (!path) throw new Error(missingServers([kind])[0]);
  return path;
}

/** The path of `psql`, `pg_dump` and the like, of the same version as the server. */
export function postgresProgram(name) {
  return join(dirname(realpathSync(requireProgram('postgres'))), name);
}
