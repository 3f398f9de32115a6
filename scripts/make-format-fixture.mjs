// Writes a small store of the current format for each database, and what they hold: node scripts/make-format-fixture.mjs
// Run it once for each format, from a build of the commit that is released.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import sharp from 'sharp';
import { openCrawl } from '../dist/index.js';
import { FORMAT } from '../dist/store/schema/create-tables.js';
import { contentsOf } from '../test/release/contents.mjs';
import { postgresProgram, startPostgres } from './servers.mjs';
import { fail, root } from './setup/project.mjs';

const folder = join(root, 'test/fixtures', `format-${FORMAT}`);
if (existsSync(folder)) fail(`format ${FORMAT} has its fixture already, and a fixture never changes.`);
mkdirSync(folder);

const image = await sharp({ create: { width: 200, height: 100, channels: 3, background: 'green' } })
  .png()
  .toBuffer();
const HOME = ['/news', '/copy', '/old', '/gone', '/broken', '/private', 'http://elsewhere.invalid/'];
const pagesOn = (day) => ({
  '/robots.txt': 'User-agent: *\nDisallow: /private',
  '/': `<title>Home</title><img src=/moss.png alt=Moss>${HOME.map((link) => `<a href="${link}">${link}</a>`).join('')}`,
  '/news': `<title>News</title><p>Lichen report, day ${day}.`,
  '/copy': '<title>News</title><p>Lichen report, day 1.',
  '/old': 301,
  '/gone': day === 1 ? '<title>Soon gone</title>' : 410,
  '/broken': 500,
  '/moss.png': image,
});

let pages = {};
const server = createServer((request, response) => {
  const page = pages[request.url] ?? 404;
  if (typeof page === 'number') response.writeHead(page, { location: '/news' }).end();
  else response.end(page);
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const origin = `http://127.0.0.1:${server.address().port}`;

async function fill(name, place) {
  const settings = { allowNet: 'loopback', delay: 0, retryDelay: '1ms', media: 'images', index: true };
  const crawl = await openCrawl({ ...place, ...settings });
  pages = pagesOn(1);
  await crawl.seed([origin]);
  await crawl.work();
  for await (const change of crawl.feed({ consumer: 'reader' })) await change.ack();
  pages = pagesOn(2);
  await crawl.recrawl();
  await crawl.work();
  await crawl.block('ads.example', { reason: 'asked to' });
  await crawl.addSchedule('yearly', { cron: '0 0 1 1 *', recrawl: true });
  await crawl.seed([`${origin}/queued`]);
  writeFileSync(join(folder, `${name}.json`), `${JSON.stringify(await contentsOf(crawl), null, 1)}\n`);
  await crawl.close();
}

const database = join(folder, 'sqlite/crawl.db');
await fill('sqlite', { store: join(folder, 'sqlite') });
writeFileSync(`${database}.gz`, gzipSync(readFileSync(database)));
rmSync(database);
rmSync(join(folder, 'sqlite/reserve'), { force: true });

const postgres = await startPostgres();
try {
  await fill('postgres', { store: postgres.url });
  const dump = execFileSync(postgresProgram('pg_dump'), ['--no-owner', '--schema=treadlight', postgres.url], {
    encoding: 'utf8',
  });
  // Older versions of psql do not know these two commands.
  writeFileSync(join(folder, 'postgres.sql.gz'), gzipSync(dump.replace(/^\\(un)?restrict .*$/gm, '')));
} finally {
  await postgres.stop();
  server.close().closeAllConnections();
}
