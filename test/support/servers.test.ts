import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { describeWith } from './servers.ts';

const SCRIPT = new URL('../../scripts/servers.mjs', import.meta.url);

describeWith(['postgres', 'redis'], 'throwaway servers', (servers) => {
  test('PostgreSQL keeps its data through a crash and a failover', async () => {
    const { postgres } = servers;
    await postgres.sql('CREATE TABLE numbers AS SELECT 1 AS n');
    await postgres.restart();
    const standby = await postgres.startStandby();
    await postgres.sql('INSERT INTO numbers VALUES (2)');
    await postgres.kill();
    await standby.promote();
    expect(await standby.sql('INSERT INTO numbers VALUES (4); SELECT sum(n) FROM numbers')).toBe('7');
    await postgres.stop();
    expect([postgres.directory, standby.directory].filter(existsSync)).toEqual([]);
  });

  test('nothing outlives a process that is killed', async () => {
    const program = `const { startRedis } = await import('${SCRIPT}'); console.log(JSON.stringify(await startRedis()));`;
    const owner = spawn(process.execPath, ['--input-type=module', '-e', program]);
    onTestFinished(() => void owner.kill());
    const { pid, directory } = JSON.parse(await once(owner.stdout, 'data'));
    owner.kill('SIGKILL');
    await expect.poll(() => existsSync(directory), { timeout: 20_000 }).toBe(false);
    const state = String(spawnSync('ps', ['-o', 'stat=', '-p', String(pid)]).stdout).trim();
    expect(state).toMatch(/^(Z|$)/);
  });

  test('the command passes on the URLs and the exit code', () => {
    const command = ['sh', '-c', 'echo "$REDIS_URL"; exit 7'];
    const { status, stdout } = spawnSync(process.execPath, [SCRIPT.pathname, 'redis', '--', ...command]);
    expect([status, String(stdout)]).toEqual([7, expect.stringMatching(/^redis:\/\/127\.0\.0\.1:\d+\n$/)]);
  });
});
