import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { requireProgram } from './programs.mjs';
import { freePort, startThrowaway, unprivilegedUser } from './throwaway.mjs';

/** A pooler before `postgres`, which is a handle. `settings` are PgBouncer's own, such as `pool_mode`. */
export async function startPgbouncer({ postgres, settings = {} }) {
  const command = requireProgram('pgbouncer');
  return startThrowaway({ name: 'pgbouncer', user: await unprivilegedUser() }, async (directory) => {
    const port = await freePort();
    const [config, users] = [join(directory, 'pgbouncer.ini'), join(directory, 'users.txt')];
    const all = {
      listen_addr: '127.0.0.1',
      listen_port: port,
      unix_socket_dir: '',
      auth_type: 'trust',
      auth_file: users,
      ...settings,
    };
    const lines = Object.entries(all).map(([name, value]) => `${name} = ${value}\n`);
    writeFileSync(users, '"postgres" "throwaway"\n');
    writeFileSync(config, `[databases]\n* = host=127.0.0.1 port=${postgres.port}\n[pgbouncer]\n${lines.join('')}`);
    return {
      command,
      args: [config],
      isReady: ({ log }) => log().includes('process up'),
      details: { url: `postgres://postgres@127.0.0.1:${port}/postgres`, port },
    };
  });
}
