import { spawnSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onceAmongProcesses } from './lock.mjs';
import { fail, readIfPresent, root, say, statePath } from './project.mjs';

const NATIVE_PACKAGE = 'better-sqlite3';
/** From Node 22 on, this one takes its place. npm leaves it out under an older Node. */
const NEWER_PACKAGE = 'better-sqlite3-13';

function npm(...args) {
  const script = process.env.npm_execpath;
  const [command, ...first] = script?.endsWith('npm-cli.js') ? [process.execPath, script] : ['npm'];
  // The calling npm's own options reach this one through the environment, so they are overruled here.
  const flags = ['--loglevel=error', '--no-audit', '--no-fund', '--no-dry-run', '--no-global'];
  const shell = command === 'npm' && process.platform === 'win32';
  const { status } = spawnSync(command, [...first, ...args, ...flags], { cwd: root, stdio: ['ignore', 2, 2], shell });
  if (status !== 0) fail(`"npm ${args[0]}" failed. Mend the cause that it gives above, and run this again.`);
}

const packagesIn = (file) => JSON.parse(readIfPresent(join(root, file)) ?? '{}').packages ?? {};

/** npm writes its record of node_modules last, so an interrupted install counts as missing. */
function lacksPackages(dev) {
  const installed = packagesIn('node_modules/.package-lock.json');
  return Object.entries(packagesIn('package-lock.json')).some(([path, wanted]) => {
    const isRequired = path !== '' && !wanted.optional && !wanted.devOptional && (dev || !wanted.dev);
    return isRequired && installed[path]?.version !== wanted.version;
  });
}

/** A native addon loads only in the major version of Node that it was built for. */
function ensureAddonLoads() {
  if (!existsSync(join(root, 'node_modules', NATIVE_PACKAGE))) return;
  const stamp = statePath('addon.stamp');
  const target = `${process.platform} ${process.arch} ${process.versions.modules}`;
  onceAmongProcesses(
    'install',
    () => readIfPresent(stamp) !== target,
    () => {
      const loads = (name) =>
        spawnSync(process.execPath, ['--eval', `require('${name}')(':memory:')`], { cwd: root, stdio: 'ignore' })
          .status === 0;
      const takesNewer = Number.parseInt(process.versions.node, 10) >= 22;
      if (takesNewer && !loads(NEWER_PACKAGE)) npm('install', '--no-save', '--include=dev');
      if (!(takesNewer && loads(NEWER_PACKAGE)) && !loads(NATIVE_PACKAGE)) {
        say(`building ${NATIVE_PACKAGE} for Node ${process.versions.node}, which can take a minute or two`);
        npm('rebuild', NATIVE_PACKAGE);
      }
      writeFileSync(stamp, target);
    },
  );
}

/** Installs what package-lock.json names, unless it is there. Without `dev`, missing development tools are no reason to. */
export function ensureInstalled({ dev }) {
  onceAmongProcesses(
    'install',
    () => lacksPackages(dev),
    () => {
      say('installing dependencies, which can take a minute or two');
      // Unlike `ci`, `install` keeps an addon that is already compiled.
      npm(...(existsSync(join(root, 'node_modules')) ? ['install', '--no-save'] : ['ci']), '--include=dev');
    },
  );
  ensureAddonLoads();
}
