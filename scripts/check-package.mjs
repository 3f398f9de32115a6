// Installs the package as users do, from a tarball and from git, and uses its command, library, types and dashboard.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { freePort } from './servers/throwaway.mjs';
import { COMPILER } from './setup/compile.mjs';
import { root } from './setup/project.mjs';

const PROGRAM = `import { type Page, openCrawl } from 'treadlight';
const crawl = await openCrawl({ store: 'store', delay: '1s' });
const pages: Page[] = [];
for await (const page of crawl.records()) pages.push(page);
// @ts-expect-error: there is no such field
pages[0].titel;
await crawl.close();
console.log(pages.length);
`;

const scratch = mkdtempSync(join(tmpdir(), 'treadlight-package-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));
const env = { ...process.env, npm_config_loglevel: 'warn', npm_config_audit: 'false', npm_config_fund: 'false' };
const run = (cwd, program, ...args) =>
  execFileSync(program, args, { cwd, env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });

/** Offers this checkout's compiled SQLite addon as a prebuilt one, which spares three compilations. */
function reuseAddon() {
  const addon = join(root, 'node_modules/better-sqlite3');
  const { version } = JSON.parse(readFileSync(join(addon, 'package.json'), 'utf8'));
  const name = `better-sqlite3-v${version}-node-v${process.versions.modules}-${process.platform}-${process.arch}.tar.gz`;
  run(addon, 'tar', 'czf', join(scratch, name), 'build/Release/better_sqlite3.node');
  env.npm_config_better_sqlite3_local_prebuilds = scratch;
}

async function checkDashboard(cwd, command) {
  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  const server = spawn(command, ['serve', '--store', 'store', '--port', port], { cwd, stdio: 'ignore' });
  try {
    let page = null;
    for (let tries = 0; !page && tries < 300; tries++) page = await fetch(origin).catch(() => pause(100));
    const assets = [...(await page.text()).matchAll(/(?:src|href)="([^"]+\.(?:js|css))"/g)].map(([, path]) => path);
    assert.ok(assets.length > 0, 'the dashboard names no script');
    for (const path of assets) assert.equal((await fetch(new URL(path, origin))).status, 200, path);
  } finally {
    server.kill();
  }
}

async function checkInstall(name, source) {
  const cwd = join(scratch, name);
  mkdirSync(cwd);
  writeFileSync(join(cwd, 'package.json'), '{ "type": "module", "private": true }');
  run(cwd, 'npm', 'install', '--prefer-offline', source, '@types/node@20');
  const command = join(cwd, 'node_modules/.bin/treadlight');
  const { withContent } = JSON.parse(run(cwd, command, 'demo', '--store', 'store', '--json'));
  writeFileSync(join(cwd, 'program.ts'), PROGRAM);
  run(
    cwd,
    process.execPath,
    COMPILER,
    '--strict',
    '--module',
    'nodenext',
    '--target',
    'es2023',
    '--types',
    'node',
    'program.ts',
  );
  assert.ok(withContent > 0, 'the demo stored nothing');
  assert.equal(Number(run(cwd, process.execPath, 'program.js')), withContent);
  await checkDashboard(cwd, command);
  console.log(`Installed from ${name}: the command, the library, its types and the dashboard work.`);
}

reuseAddon();
const [{ filename }] = JSON.parse(run(root, 'npm', 'pack', '--json', '--pack-destination', scratch));
await checkInstall('tarball', join(scratch, filename));
await checkInstall('git', `git+${pathToFileURL(root)}`);
