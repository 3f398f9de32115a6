import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe } from 'vitest';
import { systemClock } from '../../src/core/clock.ts';
import { openCrawl } from '../../src/index.ts';
import { onFinished } from './lifetime.ts';
import { describeOnCitus, describeWith } from './servers.ts';

const QUICK = { allowNet: '127.0.0.0/24', delay: 0, retryDelay: '1ms', contact: 'ops@example.com', sitemaps: false };

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'treadlight-test-'));
  onFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

export async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

/** Every record, by the path of its URL; by its whole URL if it is not on `site`. */
export async function recordsOf(crawl, site) {
  const records = await collect(crawl.records({ all: true }));
  const nameOf = (url) => (site && url.startsWith(`${site.origin}/`) ? url.slice(site.origin.length) : url);
  return Object.fromEntries(records.map((record) => [nameOf(record.url), record]));
}

/** Like `recordsOf`, with each record as `outcome` or `outcome reason`. */
export async function outcomesOf(crawl, site) {
  const entries = Object.entries(await recordsOf(crawl, site));
  return Object.fromEntries(
    entries.map(([name, { outcome, reason }]) => [name, reason ? `${outcome} ${reason}` : outcome]),
  );
}

/** The system's clock, with a wall time that a test can move. PostgreSQL keeps its own. */
export function movableClock(start = Date.now()) {
  let offset = start - Date.now();
  return {
    ...systemClock,
    now: () => Date.now() + offset,
    move(ms) {
      offset += ms;
    },
  };
}

/** A store for one test, which does not exist yet: a folder, or a schema if `postgresUrl` is given. */
export function newStore(postgresUrl = null) {
  const folder = temporaryFolder();
  const schema = `test_${randomBytes(6).toString('hex')}`;
  const place = postgresUrl ? { store: postgresUrl, schema } : { store: join(folder, 'store') };
  const notices = [];

  /** Opens it with no delay, no sitemaps and loopback allowed, unless `options` say otherwise. */
  async function open(options = {}) {
    const crawl = await openCrawl({ ...place, ...QUICK, onNotice: (notice) => notices.push(notice), ...options });
    onFinished(() => crawl.close());
    return crawl;
  }

  /** Opens it, adds the seeds and works until done. */
  async function crawl(seeds, options = {}) {
    const opened = await open(options);
    await opened.seed([seeds].flat());
    await opened.work();
    return opened;
  }

  const flags = Object.entries(place).flatMap(([name, value]) => [`--${name}`, value]);
  return { ...place, folder, flags, notices, open, crawl };
}

/** Runs a suite on SQLite and on PostgreSQL, plain and with Citus. `define` gets the function that makes a store. */
export function describeOnBothStores(name, define) {
  describe(`${name} on SQLite`, () => define(() => newStore()));
  describeWith(['postgres'], `${name} on PostgreSQL`, (servers) => define(() => newStore(servers.postgres.url)));
  describeOnCitus(`${name} on Citus`, (cluster) => define(() => newStore(cluster.url)));
}
