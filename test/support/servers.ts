import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, inject, test } from 'vitest';
import { missingServers, openBucket, startServers } from '../../scripts/servers.mjs';

// Tests crash processes, never the machine, so nothing is gained by waiting for the disk.
const QUICK = { postgres: { settings: { fsync: 'off' } } };

async function askFor(kind) {
  const answer = await fetch(`${inject('sharedServers')}${kind}`);
  if (!answer.ok) throw new Error(await answer.text());
  return answer.text();
}

async function serversFor(kinds) {
  const own = kinds.filter((kind) => kind !== 's3');
  if (!kinds.includes('s3')) return startServers(own, QUICK);
  const s3 = await openBucket(Number(await askFor('s3')), `suite-${randomUUID()}`);
  const servers = await startServers(own, QUICK);
  return { ...servers, s3, env: { ...servers.env, ...s3.env, S3_URL: s3.url } };
}

/**
 * A suite that needs servers, of the kinds 'postgres', 'redis' and 's3'. They start only if one of its tests runs.
 * `define` gets an object whose `postgres`, `redis`, `s3` and `env` are there in hooks and tests, and not before.
 * PostgreSQL and Redis are its own. `s3` is its own bucket on a shared server; to crash one, call `startS3()`.
 * Meanwhile `env` is part of this process's environment, which points the AWS SDK at the S3 server.
 */
export function describeWith(kinds, name, define) {
  describeIfInstalled(kinds, name, () => {
    const servers = {};
    let before = {};
    beforeAll(async () => {
      Object.assign(servers, await serversFor(kinds));
      before = Object.fromEntries(Object.keys(servers.env).map((key) => [key, process.env[key]]));
      Object.assign(process.env, servers.env);
    });
    afterAll(async () => {
      for (const [key, value] of Object.entries(before)) {
        if (value === undefined) delete process.env[key];
        else process.env[key] = value;
      }
      await servers.stop?.();
    });
    define(servers);
  });
}

/** Runs a suite on a Citus cluster that the whole run shares. Its `url` is there in hooks and tests, and not before. */
export function describeOnCitus(name, define) {
  describeIfInstalled(['citus'], name, () => {
    const cluster = {};
    beforeAll(async () => {
      cluster.url = await askFor('citus');
    });
    define(cluster);
  });
}

/** A suite that starts its servers itself. If one is not installed, it is skipped aloud, or, but for Citus, fails under CI=true. */
export function describeIfInstalled(kinds, name, define) {
  const missing = missingServers(kinds).join('\n');
  if (!missing) {
    describe(name, define);
    // Citus is in no registry that CI has.
  } else if (process.env.CI === 'true' && missingServers(kinds.filter((kind) => kind !== 'citus')).length > 0) {
    test(name, () => {
      throw new Error(missing);
    });
  } else {
    process.stderr.write(`Skipped "${name}". ${missing}\n`);
    describe.skip(name, define);
  }
}
