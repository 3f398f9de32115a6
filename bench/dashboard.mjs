// Times what the dashboard asks for, against a large store that is filled by SQL.
// After `npm run build`: node bench/dashboard.mjs [--urls 10000000] [--hosts 100000] [--store postgres://…]
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { crawlOf } from '../dist/app/crawl.js';
import { openContext } from '../dist/app/open-context.js';
import { startServer } from '../dist/server/server.js';

const { values } = parseArgs({
  options: {
    urls: { type: 'string', default: '10000000' },
    hosts: { type: 'string', default: '100000' },
    store: { type: 'string' },
  },
});
const hosts = Number(values.hosts);
const perHost = Math.ceil(Number(values.urls) / hosts);
const HOSTS_A_STEP = 1000;
const RUNS = 5;

const PATHS = [
  'status',
  'pages/latest?limit=7',
  'hosts?limit=50',
  'hosts?limit=50&sort=fetched&order=desc',
  'hosts?limit=50&sort=next',
  'hosts?limit=50&only=deferred',
  'pages?limit=50',
  'pages?limit=50&outcome=gone',
  'dead-letters?limit=50',
  'why?url=http://seed.invalid/',
];

const numbers = (name, from, to) =>
  `${name} (n) AS (SELECT ${from} UNION ALL SELECT n + 1 FROM ${name} WHERE n < ${to})`;

/** Half of each host's URLs are stored and half are queued; one host in a hundred has a dead letter. */
async function fill(db, from, to) {
  const host = "'h' || (10000000 + h.n) || '.invalid'";
  await db.run(
    `WITH RECURSIVE ${numbers('h', from, to)} INSERT INTO hosts (host, due_at, delay_ms, cycle, fetched)
     SELECT ${host}, h.n, 1000, 1, h.n % 977 FROM h`,
  );
  await db.run(
    `WITH RECURSIVE ${numbers('h', from, to)}, ${numbers('p', 1, perHost)}
     INSERT INTO urls (host, key, url, kind, depth, cycle, outcome, place, content_hash, title)
     SELECT ${host}, (10000000 + h.n) || '-' || (10000000 + p.n), 'http://' || ${host} || '/' || p.n, 'page', 1, 1,
       CASE WHEN p.n % 2 = 0 THEN 'queued' WHEN p.n = 1 AND h.n % 100 = 0 THEN 'dead' ELSE 'stored' END,
       CASE WHEN p.n % 2 = 0 THEN p.n END, CASE WHEN p.n % 2 = 1 THEN 'hash' END, 'A page of the benchmark'
     FROM h CROSS JOIN p`,
  );
}

async function medianMs(url) {
  const times = [];
  for (let run = 0; run < RUNS; run++) {
    const startedAt = performance.now();
    const response = await fetch(url);
    const body = await response.text();
    if (!response.ok) throw new Error(body);
    times.push(performance.now() - startedAt);
  }
  return times.sort((a, b) => a - b)[RUNS >> 1];
}

const folder = await mkdtemp(join(tmpdir(), 'treadlight-bench-'));
const schema = `bench_${process.pid}`;
const context = openContext(values.store ? { store: values.store, schema } : { store: join(folder, 'store') });
const crawl = crawlOf(context);
await crawl.seed(['http://seed.invalid/']);
const db = await context.database();
try {
  for (let from = 1; from <= hosts; from += HOSTS_A_STEP)
    await fill(db, from, Math.min(hosts, from + HOSTS_A_STEP - 1));
  if (db.dialect === 'postgres') await db.run('VACUUM ANALYZE urls, hosts');
  const server = await startServer(crawl, { bind: '127.0.0.1', port: 0, notify: console.error });
  console.log(`${db.dialect}: ${(await crawl.status()).known} URLs on ${hosts} hosts; the median of ${RUNS}, in ms`);
  for (const path of PATHS) console.log((await medianMs(`${server.url}v1/${path}`)).toFixed(1).padStart(8), path);
  await server.close();
} finally {
  if (db.dialect === 'postgres') await db.run(`DROP SCHEMA ${schema} CASCADE`);
  await crawl.close();
  await rm(folder, { recursive: true });
}
