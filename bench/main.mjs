import { availableParallelism, cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { rounded, summary } from './summary.mjs';
import { TOOLS } from './tools.mjs';
import { runTrial } from './trial.mjs';
import { cores } from './workloads/cores.mjs';
import { render, renderAuto, renderMemory } from './workloads/render.mjs';
import { corpus, hosts, open, revisits } from './workloads/size.mjs';
import {
  citus,
  cluster,
  flat,
  https,
  large,
  plain,
  polite,
  realBrotli,
  realGzip,
  realPlain,
  realSite,
} from './workloads/speed.mjs';

const WORKLOADS = {
  flat,
  'real-gzip': realGzip,
  'real-brotli': realBrotli,
  'real-plain': realPlain,
  'real-site': realSite,
  polite,
  cluster,
  citus,
  open,
  revisits,
  hosts,
  https,
  plain,
  large,
  corpus,
  cores,
  render,
  'render-auto': renderAuto,
  'render-memory': renderMemory,
};
const RUN_ONCE = ['render-memory', 'citus', 'open', 'revisits', 'hosts', 'corpus', 'cores'];

const USAGE = `Usage: npm run bench -- [WORKLOAD...] [OPTIONS]

With no workload: flat, beside wget2 and the floor. Linux only.

  flat       200 hosts of 100 pages with no delay, on one core, beside every peer that is installed
  real-gzip, real-brotli, real-plain   the saved pages in --pages, on 50 hosts, on one core, beside wget2
  real-site  Debian's python3.11-doc, likewise
  https      flat, over TLS
  plain      flat, with replies that come uncompressed
  large      1,000 pages of 2 MB
  polite     2,000 slow hosts with the default delay and two workers, beside flat
  cluster    polite, on PostgreSQL and on the folder store
  citus      polite, on one primary and on Citus with two, three and four data nodes
  revisits   4,000 pages on PostgreSQL, crawled again 52 times with no change
  open       an endless web, until about 10 million URLs are known; then status, why and a resume
  hosts      100,000 hosts of one page, a third of them refusing connections
  corpus     100,000 pages of 50 KB; then export and search
  cores      5,000 such pages; then the first search and a Markdown export, on one core and on two
  render     one app of 200 pages with no delay, beside Crawlee's PlaywrightCrawler, with four tabs and with one
  render-auto    flat, with --render auto and without
  render-memory  that app with 2,000 pages, and the memory in each fifth of the run

  --runs N          rounds, each of which runs every crawler once (3; 1 for ${RUN_ONCE.join(', ')})
  --scale X         multiplies the number of pages: 0.1 grows "open" to a million URLs (1)
  --tools A,B       only these of ${Object.keys(TOOLS).join(', ')}; naming a crawlee installs it in ~/.cache
  --pages FOLDER    a folder of .html files, as real sites served them
  --store KIND      folder or postgres, for "open" and "corpus" (both)
  --peer-seconds N  when Crawlee and Scrapy are stopped (30)

A rate runs from the crawler's spawn to its exit. CPU time includes no server, PostgreSQL neither.
Peak memory is summed over a crawler's processes. The exit code is 1 if the referee faults Treadlight.`;

function positive(name, text) {
  if (text === undefined || Number(text) > 0) return text && Number(text);
  throw new Error(`--${name} takes a positive number, not "${text}"`);
}

function among(known, names) {
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Error(`"${unknown}" is none of ${known.join(', ')}`);
  return names;
}

function readOptions() {
  const strings = ['runs', 'scale', 'tools', 'pages', 'store', 'peer-seconds'].map((name) => [
    name,
    { type: 'string' },
  ]);
  const options = { ...Object.fromEntries(strings), help: { type: 'boolean' } };
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const usualTools = positionals.length > 0 ? Object.keys(TOOLS) : ['treadlight', 'wget2', 'floor'];
  return {
    help: values.help,
    workloads: among(Object.keys(WORKLOADS), positionals.length > 0 ? positionals : ['flat']),
    tools: among(Object.keys(TOOLS), values.tools?.split(',') ?? usualTools),
    areToolsNamed: values.tools !== undefined,
    stores: among(['folder', 'postgres'], values.store ? [values.store] : ['folder', 'postgres']),
    pages: values.pages,
    runs: positive('runs', values.runs),
    scale: positive('scale', values.scale) ?? 1,
    peerSeconds: positive('peer-seconds', values['peer-seconds']) ?? 30,
  };
}

function isReady(name, { areToolsNamed }) {
  const { isInstalled, install, remedy = 'name it in --tools' } = TOOLS[name];
  if (areToolsNamed && !isInstalled()) install?.();
  if (isInstalled()) return true;
  if (areToolsNamed || name === 'treadlight') throw new Error(`${name} is missing: ${remedy}`);
  console.error(`${name} is left out: ${remedy}`);
  return false;
}

async function fastestRun(trial, options) {
  const runs = [];
  for (const flags of TOOLS[trial.tool].alternatives ?? [[]])
    runs.push(await runTrial({ ...trial, flags: [...(trial.flags ?? []), ...flags] }, options));
  return runs.sort((a, b) => b.figures['pages/s'] - a.figures['pages/s'])[0];
}

async function runWorkload(name, options) {
  const trials = WORKLOADS[name](options).filter(({ tool }) => options.tools.includes(tool) && isReady(tool, options));
  if (trials.length === 0) throw new Error(`${name} runs none of ${options.tools.join(', ')}`);
  const rounds = options.runs ?? (RUN_ONCE.includes(name) ? 1 : 3);
  const runsByName = new Map(trials.map((trial) => [trial.name, []]));
  for (let round = 1; round <= rounds; round++) {
    for (const trial of round % 2 === 1 ? trials : trials.toReversed()) {
      const run = await fastestRun(trial, options);
      runsByName.get(trial.name).push(run);
      console.error(
        [`${name} ${round}/${rounds}, ${trial.name}: ${rounded(run.figures['pages/s'])} pages/s`, ...run.findings].join(
          ', ',
        ),
      );
      if (trial.tool === 'treadlight' && run.findings.length > 0) process.exitCode = 1;
    }
  }
  console.log(`\n## ${name} (rounds: ${rounds}, scale: ${options.scale})\n\n${summary(runsByName)}`);
}

async function main() {
  const options = readOptions();
  if (options.help) return console.log(USAGE);
  if (process.platform !== 'linux') throw new Error('it needs Linux, for /proc, taskset and many loopback addresses');
  console.log(`Node ${process.versions.node}, ${availableParallelism()} cores of ${cpus()[0]?.model}`);
  for (const name of options.workloads) await runWorkload(name, options);
}

// Exiting runs the handlers that end the crawler and remove its folder.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130));
await main().catch((error) => {
  console.error(`bench: ${error.message}`);
  process.exit(1);
});
