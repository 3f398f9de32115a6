// Workloads that show how the crawler fares as a store, or the number of hosts, grows.
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { SEARCH_WORD } from '../lab/pages.mjs';
import { scaledWeb } from './speed.mjs';

const NEW_URLS_A_PAGE = 36;
const PERIODS = 5;
const SEARCH_ROUNDS = 9;

function tenths({ pageTimes }) {
  const count = Math.max(1, Math.floor(pageTimes.length / 10));
  const first = (count * 1000) / (pageTimes[count] - pageTimes[0]);
  const last = (count * 1000) / (pageTimes.at(-1) - pageTimes.at(-1 - count));
  return { 'first tenth, pages/s': first, 'last tenth, pages/s': last, 'last tenth / first': last / first };
}

async function measureGrownStore({ lab, report, bytes, treadlight }) {
  const status = await treadlight('status', '--json');
  const { known } = JSON.parse(status.stdout);
  const why = await treadlight('why', readFileSync(lab.seeds, 'utf8').split('\n')[0]);
  const resume = await treadlight('crawl', '--max-pages', '1');
  return {
    ...tenths(report),
    'known URLs': known,
    'database bytes a URL': bytes.database / known,
    'blob bytes a URL': bytes.blob / known,
    'blob bytes a page': bytes.blob / report.pages,
    'status, s': status.seconds,
    'why, s': why.seconds,
    'resume to first request, s': ((await lab.report()).firstRequestAt - resume.startedAt) / 1000,
  };
}

export const open = ({ scale, stores }) =>
  stores.map((store) => ({
    name: store,
    tool: 'treadlight',
    store,
    web: { ...scaledWeb(2000, 1, scale), pages: 1_000_000 },
    flags: ['--max-pages', String(Math.ceil((10_000_000 * scale) / NEW_URLS_A_PAGE))],
    isPartial: true,
    after: measureGrownStore,
  }));

const RECRAWLS = 52;

/** VACUUM stands in for the autovacuum that would run between weekly crawls. */
async function measureRevisits({ report, postgres, treadlight }) {
  async function databaseBytes() {
    await postgres.sql('VACUUM');
    return Number(await postgres.sql('SELECT pg_database_size(current_database())'));
  }
  const sizes = [await databaseBytes()];
  for (let round = 0; round < RECRAWLS; round++) {
    await treadlight('recrawl');
    sizes.push(await databaseBytes());
  }
  const { outcomes } = JSON.parse((await treadlight('status', '--json')).stdout);
  if (outcomes.unchanged !== report.pages) throw new Error(`only ${outcomes.unchanged} pages were unchanged`);
  const growthSince = (round) => (sizes[RECRAWLS] - sizes[round]) / ((RECRAWLS - round) * report.pages);
  // The first recrawls also make room for each row's next copy, which later ones use again.
  return { 'database bytes a revisit': growthSince(0), 'in the second half': growthSince(RECRAWLS / 2) };
}

export const revisits = ({ scale }) => [
  {
    name: 'postgres',
    tool: 'treadlight',
    store: 'postgres',
    web: { ...scaledWeb(4, 1000, scale), sections: 0 },
    after: measureRevisits,
  },
];

/** The most memory and open files in each fifth of the run. */
export function overTime({ run: { samples } }) {
  const figures = {};
  for (const [field, label] of Object.entries({ residentMb: 'resident MB', files: 'open files' })) {
    for (let period = 0; period < PERIODS; period++) {
      const part = samples.filter((_, index) => Math.floor((index * PERIODS) / samples.length) === period);
      if (part.length > 0) figures[`${label}, fifth ${period + 1}`] = Math.max(...part.map((sample) => sample[field]));
    }
  }
  return figures;
}

export const hosts = ({ scale }) => [
  {
    name: 'treadlight',
    tool: 'treadlight',
    web: { hosts: Math.ceil(100_000 * scale), pages: 1, refuseEvery: 3 },
    after: overTime,
  },
];

async function withCrawl(store, work) {
  const { openCrawl } = await import('../../dist/index.js');
  const crawl = await openCrawl({ store, create: false });
  return work(crawl).finally(() => crawl.close());
}

/** The word that the first page uses most, which nearly every page has. */
async function commonestWord(crawl) {
  const { value: page } = await crawl.records().next();
  const counts = new Map();
  for (const word of (await page.text()).match(/\p{L}+/gu)) counts.set(word, (counts.get(word) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1])[0][0];
}

/** The median time of a search inside a process that has the store open, snippets included. */
async function searchMs(crawl, query) {
  const times = [];
  for (let round = 0; round < SEARCH_ROUNDS; round++) {
    const start = performance.now();
    await crawl.search(query);
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b)[Math.floor(SEARCH_ROUNDS / 2)];
}

async function measureReports({ folder, treadlight, postgres }) {
  const figures = {};
  for (const flags of ['jsonl', 'csv', 'parquet', 'parquet --with text', 'warc', 'markdown']) {
    const out = join(folder, 'export');
    const { peakMb, seconds } = await treadlight('export', '--format', ...flags.split(' '), '--out', out);
    Object.assign(figures, { [`export ${flags}, peak MB`]: peakMb, [`export ${flags}, s`]: seconds });
    rmSync(out, { recursive: true });
  }
  // The first search may have to bring the index up to date.
  for (const label of ['first search, s', 'second search, s']) {
    const { seconds, stdout } = await treadlight('search', SEARCH_WORD, '--json');
    if (!stdout.includes('http://127.')) throw new Error(`search found no page with "${SEARCH_WORD}"`);
    figures[label] = seconds;
  }
  await withCrawl(postgres?.url ?? join(folder, 'store'), async (crawl) => {
    figures['rare word in process, ms'] = await searchMs(crawl, SEARCH_WORD);
    figures['common word in process, ms'] = await searchMs(crawl, await commonestWord(crawl));
  });
  return figures;
}

export const corpus = ({ scale, stores }) =>
  stores.map((store) => ({
    name: store,
    tool: 'treadlight',
    store,
    web: { ...scaledWeb(200, 500, scale), sections: 2 },
    after: measureReports,
  }));
