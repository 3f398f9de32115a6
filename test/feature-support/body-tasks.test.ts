import { execFile } from 'node:child_process';
import { readdirSync, readFileSync, renameSync } from 'node:fs';
import { availableParallelism, hostname } from 'node:os';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { join as joinWorkers } from '../../src/store/frontier/workers.ts';
import { databaseOf, pathsFound } from '../features/search/support.ts';
import { describeOnBothStores, newStore } from '../support/crawl.ts';
import { asPdf, draw, pdf } from '../support/pdf.ts';
import { links, prose, startSite } from '../support/site.ts';

vi.mock('node:os', async (original) => ({ ...(await original()), availableParallelism: vi.fn() }));

const LIBRARY = new URL('../../dist/index.js', import.meta.url);
/** Twenty of these make a job large, and take little time to read. */
const PADDING = `<!--${' '.repeat(900_000)}-->`;

const article = (name) =>
  `<title>${name}</title><meta name=author content=Ada><main><h1 id=top>${name}</h1><p>heron ${prose(name)}</p>
   <ul><li>one <a href="/p0">link</a><li>two</ul></main><script type="application/ld+json">{"@type":"Thing"}</script>`;
const many = (count, make) => Object.fromEntries(Array.from({ length: count }, (_, i) => [`/p${i}`, make(i)]));

async function crawled(store, options) {
  const pages = {
    ...many(20, (i) => ({ headers: { 'content-encoding': 'gzip' }, body: gzipSync(article(`P${i}`) + PADDING) })),
    '/latin': {
      headers: { 'content-type': 'text/html; charset=latin1' },
      body: Buffer.from(article('Crème'), 'latin1'),
    },
    '/deep': `${article('Deep')}${'<div>'.repeat(5000)}<p ${prose('attributes', 300)}>otter`,
    '/long': `${article('Long')}${'-'.repeat(2_000_001)}`,
    // Its links and items are far larger than it is.
    '/wide': `<base href="http://127.0.0.1:0/${'b'.repeat(1500)}/">${article('Wide')}${Object.keys(many(300, String))
      .map((path) => `<li><a href=".${path}">x</a>`)
      .join('')}`,
    '/notes.txt': { headers: { 'content-type': 'text/plain' }, body: `egret ${prose('notes')}` },
    '/file.pdf': asPdf(pdf([draw(['A kingfisher by the mill.'], { y: 700 })])),
  };
  const site = await startSite({ '/': links(...Object.keys(pages)), ...pages });
  const crawl = await store.crawl(site.url(), { accept: 'application/pdf', ...options });
  store.notices.length = 0;
  return crawl;
}

/** Sets the number of cores, and records the threads that start from now on. */
function withCores(cores) {
  availableParallelism.mockReturnValue(cores);
  const seen = { threads: [], done: 0, left: 0 };
  const onThread = (thread) => {
    seen.threads.push(thread);
    thread.on('message', (result) => seen[result ? 'done' : 'left']++);
  };
  process.on('worker', onThread);
  onTestFinished(() => void process.off('worker', onThread));
  return seen;
}

const haveEnded = ({ threads }) => vi.waitFor(() => expect(threads.filter(({ threadId }) => threadId > 0)).toEqual([]));

let outputs = 0;
async function exported(store, crawl, options) {
  const out = join(store.folder, `out-${outputs++}`);
  const { records } = await crawl.export({ ...options, out });
  const files =
    options.format === 'markdown' ? readdirSync(out, { recursive: true }).filter((name) => name.endsWith('.md')) : [''];
  const texts = files.sort().map((name) => [name, readFileSync(join(out, name), 'utf8')]);
  return { records, texts, notices: store.notices.splice(0) };
}

test('exports are the same with threads as without, and so are their warnings', async () => {
  const store = newStore();
  const crawl = await crawled(store);
  const codes = new Set();
  let left = 0;
  for (const options of [
    { format: 'markdown', omit: '.absent' },
    { format: 'chunks', content: 'main' },
    { all: true, with: 'text,links,headers,jsonld,author', field: ['name=h1', 'none=.absent'] },
    { format: 'csv', each: 'li', with: 'markdown,links' },
  ]) {
    const alone = withCores(1);
    const expected = await exported(store, crawl, options);
    expect(alone.threads).toEqual([]);
    const seen = withCores(2);
    expect(await exported(store, crawl, options)).toEqual(expected);
    expect(seen.threads).toHaveLength(2);
    expect(seen.done).toBeGreaterThan(20);
    await haveEnded(seen);
    left += seen.left;
    for (const { code } of expected.notices) codes.add(code);
  }
  expect([...codes]).toEqual(expect.arrayContaining(['page-limit', 'selector-unmatched']));
  expect(left).toBeGreaterThan(0);
});

test('threads start only for a large job, on cores that no crawl needs', async () => {
  const store = newStore();
  const crawl = await crawled(store);
  const threadsFor = async (cores, options) => {
    const seen = withCores(cores);
    await exported(store, crawl, { with: 'text', exclude: '*.pdf', ...options });
    return seen.threads.length;
  };
  expect(await threadsFor(64, { include: '/p1*' })).toBe(0);
  expect(await threadsFor(64)).toBe(4);

  const db = await databaseOf(store);
  const worker = { machine: '', pid: process.pid, processStart: null, concurrency: 1 };
  await joinWorkers(db, { ...worker, id: 'elsewhere', name: `not-${hostname()}` });
  await joinWorkers(db, { ...worker, id: 'here', name: hostname() });
  expect(await threadsFor(4)).toBe(2);
  const seen = withCores(2);
  expect(await pathsFound(crawl, 'otter')).toEqual(['/deep']);
  expect(seen.threads).toEqual([]);
});

test('a job outlives its threads, and ends them when it is aborted or fails', async () => {
  const store = newStore();
  const blobs = join(store.folder, 'blobs');
  const crawl = await crawled(store, { blobs });
  const options = { with: 'text', exclude: '*.pdf' };
  withCores(1);
  const expected = await exported(store, crawl, options);
  const seen = withCores(2);
  process.once('worker', (thread) => void thread.terminate());
  expect(await exported(store, crawl, options)).toEqual(expected);

  const stop = new AbortController();
  process.once('worker', () => stop.abort(new Error('stopped')));
  await expect(exported(store, crawl, { ...options, signal: stop.signal })).rejects.toThrow('stopped');
  const closed = new Writable({ write: (_, __, done) => done(Object.assign(new Error('gone'), { code: 'EPIPE' })) });
  expect(await crawl.export({ with: 'html', out: closed })).toMatchObject({ cutShort: true });
  await haveEnded(seen);

  renameSync(blobs, `${blobs}-away`);
  await expect(exported(store, crawl, options)).rejects.toMatchObject({ code: 'body-unreadable' });
});

test('a program that has used threads exits by itself, even if its output has stalled', async () => {
  const store = newStore();
  await (await crawled(store)).close();
  const program = `import { syncBuiltinESMExports } from 'node:module';
    import os from 'node:os';
    import { Writable } from 'node:stream';
    os.availableParallelism = () => 2;
    syncBuiltinESMExports();
    let threads = 0;
    process.on('worker', () => threads++).on('exit', () => console.log(threads));
    const crawl = await (await import('${LIBRARY}')).openCrawl({ store: process.argv[1] });
    console.log((await crawl.export({ with: 'text', exclude: '*.pdf', out: process.argv[1] + '.jsonl' })).records);
    crawl.export({ with: 'html', exclude: '*.pdf', out: new Writable({ write() {} }) });`;
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', program, store.store]);
  expect(stdout).toBe('26\n4\n');
});

describeOnBothStores('a first index that threads build', (newStore) => {
  test('holds what one built without them does', async () => {
    const store = newStore();
    const crawl = await crawled(store);
    const db = await databaseOf(store);
    async function built(cores) {
      const seen = withCores(cores);
      const results = [];
      for (const word of ['heron', 'creme', 'egret', 'kingfisher'])
        results.push(await crawl.search(word, { limit: 50 }));
      const documents = await db.all('SELECT digest, text FROM search_documents ORDER BY id');
      const warnings = store.notices.splice(0).filter(({ level }) => level === 'warning');
      return [{ results, documents, warnings }, seen.done];
    }
    const [threaded, done] = await built(2);
    expect(done).toBe(26);
    expect(threaded.results.map(({ length }) => length)).toEqual([24, 1, 1, 1]);
    expect(threaded.warnings).toMatchObject([{ code: 'page-limit' }]);
    for (const table of ['state', 'urls', 'documents', 'pages']) await db.run(`DELETE FROM search_${table}`);
    expect(await built(1)).toEqual([threaded, 0]);
  });
});
