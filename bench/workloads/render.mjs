import { BROWSER } from '../tools.mjs';
import { overTime } from './size.mjs';
import { flatWeb } from './speed.mjs';

const app = (pages, scale) => ({ isApp: true, pages: Math.ceil(pages * scale), sections: 3 });
const AUTO = ['--render', 'auto', '--browser', BROWSER];

/** A crawler that did not ask for each page's data has not rendered it. */
function countRequests({ report }) {
  if (report.files < report.pages) throw new Error(`only ${report.files} files were loaded for ${report.pages} pages`);
  return { 'requests to the site': report.requests };
}

async function checkRendered(trial) {
  const lines = (await trial.treadlight('export', '--format', 'jsonl')).stdout.trim().split('\n');
  // Only the end of a long output is kept, so its first line may be cut.
  const missed = lines.slice(1).filter((line) => !JSON.parse(line).rendered);
  if (missed.length > 0) throw new Error(`${missed.length} pages were not rendered, such as ${missed[0]}`);
  return countRequests(trial);
}

export const render = ({ scale }) =>
  ['4', '1'].flatMap((tabs) => {
    const both = { web: app(200, scale), flags: ['--render-tabs', tabs] };
    return [
      {
        ...both,
        name: `treadlight, tabs: ${tabs}`,
        tool: 'treadlight',
        flags: [...AUTO, ...both.flags],
        after: checkRendered,
      },
      { ...both, name: `Crawlee, tabs: ${tabs}`, tool: 'crawlee-playwright', after: countRequests },
    ];
  });

export const renderAuto = ({ scale }) => [
  { name: '--render auto', tool: 'treadlight', web: flatWeb(scale), oneCore: true, flags: AUTO },
  { name: '--render off', tool: 'treadlight', web: flatWeb(scale), oneCore: true },
];

export const renderMemory = ({ scale }) => [
  {
    name: 'treadlight',
    tool: 'treadlight',
    web: app(2000, scale),
    flags: [...AUTO, '--render-tabs', '4'],
    after: async (trial) => ({ ...(await checkRendered(trial)), ...overTime(trial) }),
  },
];
