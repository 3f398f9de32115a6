import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startPostgres } from '../../scripts/servers.mjs';
import { openPostgres } from '../../src/store/drivers/postgres/postgres-database.ts';
import { readTarget } from '../../src/store/drivers/postgres/target.ts';
import { describeIfInstalled } from '../support/servers.ts';

const read = (query) => readTarget(`postgres://me@db/crawl?${query}`, 's');

test.each([
  ['sslmod=require', /"sslmod" is unknown/],
  ['SSLMODE=require', /"SSLMODE" is unknown/],
  ['sslcrl=revoked.pem', /"sslcrl" is unknown or not supported/],
  ['constructor=x', /"constructor" is unknown/],
  ['schema=shop', /--schema/],
  ['password=a&hunter2', /percent-encode/],
  ['sslmode=hunter2', /sslmode must be one of/],
  ['sslmode=', /sslmode must be one of/],
  ['sslmode=disable&sslmode=require', /sslmode twice/],
  ['ssl=true&sslmode=disable', /contradicts/],
  ['channel_binding=required', /channel_binding must be/],
  ['gssencmode=require', /gssencmode must be/],
  ['target_session_attrs=standby', /target_session_attrs must be/],
  ['connect_timeout=5s', /number of seconds/],
  ['sslnegotiation=direct', /needs sslmode=require/],
])('?%s is refused', (query, cause) => {
  expect(() => read(query)).toThrow(expect.objectContaining({ code: 'invalid-setting' }));
  expect(() => read(query)).toThrow(cause);
  expect(() => read(query)).not.toThrow(/hunter2/);
});

test.each([
  ['sslmode=require&channel_binding=require&options=endpoint%3Dep-1', { channelBinding: 'require' }],
  ['sslmode=require&supa=base-pooler.x&pgbouncer=true&connection_limit=1', { poolMode: 'transaction' }],
  ['sslmode=verify-full&sslrootcert=system&sslnegotiation=direct', { directTls: true }],
  ['sslmode=require&sslrootcert=system', { transports: [{ rejectUnauthorized: true }] }],
  ['ssl=true&target_session_attrs=read-write', { transports: [{ rejectUnauthorized: false }] }],
  ['connect_timeout=15&fallback_application_name=x', { connectTimeoutMs: 15_000, applicationName: 'x' }],
])('?%s is honoured', (query, expected) => {
  expect(read(query)).toMatchObject(expected);
});

test('a bad value in the environment is refused by its name', () => {
  vi.stubEnv('PGCHANNELBINDING', 'yes');
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(() => read('')).toThrow(/PGCHANNELBINDING must be/);
});

describeIfInstalled(['postgres'], 'channel_binding=require', () => {
  test('admits only SCRAM over TLS', async () => {
    const server = await startPostgres({ tls: true, settings: { fsync: 'off' } });
    onTestFinished(server.stop);
    await server.sql(`CREATE USER scram PASSWORD 'right'; CREATE USER plain PASSWORD 'right';
      SET password_encryption = md5; CREATE USER hashed PASSWORD 'right'`);
    const methods = { scram: 'scram-sha-256', plain: 'password', hashed: 'md5', postgres: 'trust' };
    const rules = Object.entries(methods).map(([user, method]) => `host all ${user} 127.0.0.1/32 ${method}\n`);
    writeFileSync(join(server.directory, 'data', 'pg_hba.conf'), rules.join(''));
    await server.restart();
    const login = async (user, query) => {
      const url = `postgres://${user}@127.0.0.1:${server.port}/postgres?${query}`;
      await (await openPostgres(url, { schema: 'public', create: false })).close();
    };
    await login('scram:right', 'channel_binding=require');
    for (const user of Object.keys(methods)) await login(`${user}:right`, 'channel_binding=prefer');
    // A wrong password that had been sent would give another error.
    for (const [user, more = ''] of [
      ['scram:wrong', '&sslmode=disable'],
      ['plain:wrong'],
      ['hashed:wrong'],
      ['postgres'],
    ]) {
      await expect(login(user, `channel_binding=require${more}`)).rejects.toMatchObject({
        code: 'store-unusable',
        message: expect.stringContaining('offers no channel binding'),
      });
    }
  });
});
