// How much a second core speeds up the commands that read every stored body.
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { SEARCH_WORD } from '../lab/pages.mjs';
import { measure } from '../measure.mjs';
import { TREADLIGHT } from '../tools.mjs';
import { scaledWeb } from './speed.mjs';

const LIMIT_SECONDS = 3600;
/** In this order, a machine whose speed drifts favours neither. */
const CORES = [1, 2, 2, 1];
const COMMANDS = {
  'first search': ['search', SEARCH_WORD],
  'Markdown export': ['export', '--format', 'markdown', '--out', 'markdown'],
};

function allowedCores() {
  const list = /Cpus_allowed_list:\s*(.*)/.exec(readFileSync('/proc/self/status', 'utf8'))[1];
  const cores = list.split(/[,-]/);
  if (cores.length < 2) throw new Error('cores needs two cores');
  return [cores[0], cores.at(-1)];
}

/** Each run gets a copy of the store, which has no index yet. */
async function timed(folder, args, cores) {
  const cwd = join(folder, 'copy');
  cpSync(join(folder, 'store'), join(cwd, 'store'), { recursive: true });
  const pinned = ['taskset', '-c', allowedCores().slice(0, cores).join()];
  const run = await measure([...pinned, ...TREADLIGHT, ...args, '--store', 'store'], {
    cwd,
    limitSeconds: LIMIT_SECONDS,
  });
  rmSync(cwd, { recursive: true });
  if (run.code !== 0) throw new Error(`${args[0]} ended with ${run.code}: ${run.stderr.trim().slice(-2000)}`);
  return { ...run, cores };
}

async function compareCores({ folder }) {
  const figures = {};
  for (const [name, args] of Object.entries(COMMANDS)) {
    const runs = [];
    for (const cores of CORES) runs.push(await timed(folder, args, cores));
    const mean = (cores, field) => {
      const values = runs.filter((run) => run.cores === cores).map((run) => run[field]);
      return values.reduce((sum, value) => sum + value) / values.length;
    };
    figures[`${name}, two cores over one`] = mean(1, 'seconds') / mean(2, 'seconds');
    for (const [field, unit] of Object.entries({ seconds: 's', cpuSeconds: 'CPU s', peakMb: 'peak MB' })) {
      figures[`${name}, ${unit} on one core`] = mean(1, field);
      figures[`${name}, ${unit} on two`] = mean(2, field);
    }
  }
  return figures;
}

export const cores = ({ scale }) => [
  { name: 'folder', tool: 'treadlight', web: { ...scaledWeb(50, 100, scale), sections: 2 }, after: compareCores },
];
