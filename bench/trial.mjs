// One run of one crawler against a new lab web.
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { FAULTS } from './lab/referee.mjs';
import { startLab } from './lab/start.mjs';
import { cpuSecondsOf, filesIn, measure } from './measure.mjs';
import { TOOLS, TREADLIGHT } from './tools.mjs';

const LIMIT_SECONDS = 2 * 3600;
/** A crawler that wrote less than this share of what it was served did not keep the pages. */
const MOST_COMPRESSION = 20;
/** As docs/internals/capacity.md advises. Commits stay fully durable. */
const POSTGRES_SETTINGS = { shared_buffers: '4GB', max_wal_size: '16GB', checkpoint_timeout: '15min' };

/** The first and last of the cores that this process may use, as commands to run under. */
function corePrefixes() {
  const cores = /Cpus_allowed_list:\s*(.*)/.exec(readFileSync('/proc/self/status', 'utf8'))[1].split(/[,-]/);
  return { crawler: ['taskset', '-c', cores[0]], server: ['taskset', '-c', cores.at(-1)] };
}

const transactionId = async (sql) => Number(await sql('SELECT pg_current_xact_id()'));

/** Citus has its default number of shards. Its servers share the memory that one primary gets. */
async function startDatabase(dataNodes) {
  if (!dataNodes) return (await import('../scripts/servers.mjs')).startPostgres({ settings: POSTGRES_SETTINGS });
  const { startCitus } = await import('../scripts/servers/citus.mjs');
  const settings = { ...POSTGRES_SETTINGS, shared_buffers: '1GB', jit: 'off' };
  return startCitus({ nodes: dataNodes, shards: 32, settings });
}

const serversOf = (postgres) => [postgres, ...(postgres.nodes ?? [])];
const cpuOfServers = (postgres) => serversOf(postgres).map(({ pid }) => cpuSecondsOf(pid));

async function sumOverServers(postgres, query) {
  const values = await Promise.all(serversOf(postgres).map(({ sql }) => sql(query)));
  return values.reduce((sum, value) => sum + Number(value), 0);
}

async function startStore({ store = 'folder', dataNodes }, folder) {
  if (store === 'folder') return { flags: ['--store', join(folder, 'store')], crawlFlags: [] };
  const postgres = await startDatabase(dataNodes);
  const blobs = store === 'postgres' ? join(folder, 'store') : 'db';
  // Making the tables is no cost of a page.
  const { openDatabase } = await import('../dist/app/drivers.js');
  await (await openDatabase({ folder: null, url: postgres.url, schema: 'treadlight' }, null, true)).close();
  const before = { transaction: await transactionId(postgres.sql), cpu: cpuOfServers(postgres) };
  return { postgres, before, flags: ['--store', postgres.url], crawlFlags: ['--blobs', blobs] };
}

async function storeBytes(folder, postgres) {
  const bytes = { database: 0, blob: 0 };
  // With bodies in PostgreSQL there is no folder.
  // The reserve is space that is held back, and no data.
  const files = existsSync(folder) ? filesIn(folder).filter(({ name }) => name !== 'reserve') : [];
  for (const { name, size } of files) bytes[name.includes('.warc') ? 'blob' : 'database'] += size;
  if (postgres) bytes.database = await sumOverServers(postgres, 'SELECT pg_database_size(current_database())');
  return bytes;
}

/** What the crawl has cost servers that served nothing else. */
async function postgresCosts({ postgres, before }, pages) {
  const cpu = cpuOfServers(postgres).map((seconds, i) => seconds - before.cpu[i]);
  const total = cpu.reduce((sum, seconds) => sum + seconds);
  return {
    'PostgreSQL CPU ms a page': (total * 1000) / pages,
    ...(postgres.nodes && { "coordinator's share": cpu[0] / total, "busiest node's share": Math.max(...cpu) / total }),
    'WAL bytes a page': (await sumOverServers(postgres, 'SELECT wal_bytes FROM pg_stat_wal')) / pages,
    'pages a write transaction': pages / ((await transactionId(postgres.sql)) - before.transaction),
  };
}

function check(run, name) {
  if (run.code === 0) return run;
  const cause = run.wasStopped ? 'ran out of time' : `ended with ${run.code}`;
  throw new Error(`${name} ${cause}: ${run.stderr.trim().slice(-2000)}`);
}

const keptPages = ({ withContent, reasons }) => ({ pages: withContent, noindex: reasons.skipped?.noindex ?? 0 });

function verdictOf(report, run, { expected }, { isPartial, hasBrokenLinks, mayRefusePages }, kept) {
  const faults = FAULTS.filter((name) => report[name] > 0 && !(hasBrokenLinks && name === 'notFound'));
  const findings = faults.map((name) => `${report[name]} ${name}`);
  if (kept.pages < report.pages - (mayRefusePages ? kept.noindex : 0)) findings.push(`only ${kept.pages} pages stored`);
  if (kept.bytes < report.bytes / MOST_COMPRESSION) findings.push(`only ${kept.bytes} bytes written`);
  if (run.wasStopped) findings.push(`stopped after ${report.pages} pages`);
  const isShort = !isPartial && !run.wasStopped && report.pages !== expected;
  return isShort ? [`${report.pages} of ${expected} pages`, ...findings] : findings;
}

/**
 * A `trial` has a `tool`, a `web` (see startLab) and optionally `oneCore`, `store` (folder, postgres or postgres-db),
 * `dataNodes` to put Citus under that store, `flags`, `isPartial` if not every page is to be fetched, and `after`, which measures more while the store still exists.
 */
export async function runTrial(trial, { peerSeconds }) {
  const { tool, web, oneCore, flags = [], after } = trial;
  const folder = mkdtempSync(join(tmpdir(), 'treadlight-bench-'));
  const remove = () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  process.once('exit', remove);
  const cores = oneCore ? corePrefixes() : { crawler: [], server: [] };
  let lab;
  let store;
  try {
    lab = await startLab(web, folder, cores.server);
    store = tool === 'treadlight' ? await startStore(trial, folder) : { flags: [], crawlFlags: [] };
    const { command, isSlow } = TOOLS[tool];
    const limits = { cwd: folder, limitSeconds: isSlow ? peerSeconds : LIMIT_SECONDS };
    const line = [...cores.crawler, ...command(lab, folder), ...store.flags, ...store.crawlFlags, ...flags];
    const run = await measure(line, limits);
    const report = await lab.report();
    // A peer's exit code may only mean that it met a 404, so the referee judges its work.
    if (tool === 'treadlight' || report.pages === 0) check(run, tool);

    const costs = store.postgres && (await postgresCosts(store, report.pages));
    const bytes = tool === 'treadlight' && (await storeBytes(join(folder, 'store'), store.postgres));
    const treadlight = async (...args) =>
      check(await measure([...TREADLIGHT, ...args, ...store.flags], limits), args[0]);
    const kept =
      tool === 'treadlight'
        ? keptPages(JSON.parse((await treadlight('status', '--json')).stdout))
        : { bytes: filesIn(folder).reduce((sum, { size }) => sum + size, 0) };
    const figures = {
      'pages/s': report.pages / run.seconds,
      'CPU ms a page': (run.cpuSeconds * 1000) / report.pages,
      'CPU ms a MB': (run.cpuSeconds * 1000) / (report.bytes / 1e6),
      'peak MB': run.peakMb,
      pages: report.pages,
      ...(bytes && { 'database bytes a page': bytes.database / report.pages }),
      ...costs,
      ...(await after?.({ lab, report, run, folder, bytes, treadlight, postgres: store.postgres })),
    };
    return { figures, findings: verdictOf(report, run, lab, trial, kept) };
  } finally {
    await lab?.stop();
    await store?.postgres?.stop();
    process.off('exit', remove);
    remove();
  }
}
