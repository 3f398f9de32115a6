import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test, vi } from 'vitest';
import { folderWith } from './folder-with.ts';

vi.setConfig({ testTimeout: 120_000 });
const { scripts, engines } = JSON.parse(readFileSync('package.json', 'utf8'));

/** The real scripts around a small program, with one dependency that installs from a folder. */
function project(main, { node = engines.node, files = {} } = {}) {
  const manifest = { name: 'sample', type: 'module', dependencies: { typescript: 'file:compiler' } };
  const packages = {
    '': manifest,
    compiler: { name: 'typescript', version: '1.0.0' },
    'node_modules/typescript': { resolved: 'compiler', link: true },
  };
  const { compilerOptions } = JSON.parse(readFileSync('tsconfig.json', 'utf8'));
  const folder = folderWith({
    'package.json': JSON.stringify({ ...manifest, scripts, engines: { node } }),
    'package-lock.json': JSON.stringify({ name: 'sample', lockfileVersion: 3, packages }),
    'compiler/package.json': JSON.stringify(packages.compiler),
    'tsconfig.json': JSON.stringify({ compilerOptions: { ...compilerOptions, types: [] }, include: ['src'] }),
    'src/cli/main.ts': main,
    ...files,
  });
  symlinkSync(resolve('node_modules/typescript/bin'), join(folder, 'compiler/bin'));
  for (const path of ['scripts', '.npmrc']) cpSync(path, join(folder, path), { recursive: true });
  return folder;
}

function npm(cwd, args, { input = '', config = {} } = {}) {
  const outsideNpm = Object.entries(process.env).filter(([name]) => !/^npm_/i.test(name));
  const env = { ...Object.fromEntries(outsideNpm), npm_config_offline: 'true', ...config };
  const child = spawn('npm', args, { cwd, env, detached: true });
  child.stdin.end(input);
  let stdout = '';
  child.stdout.on('data', (chunk) => {
    stdout += chunk;
  });
  const done = Promise.all([once(child, 'close'), text(child.stderr)]);
  return { child, done: done.then(([[status], stderr]) => ({ status, stdout, stderr })) };
}

test('npm start installs once, and is then invisible', async () => {
  const folder = project(`
    const wrong: number = 'a type error does not stop the build';
    let input = '';
    for await (const chunk of process.stdin) input += chunk;
    console.log(JSON.stringify([process.cwd(), process.argv.slice(2), input]));
    process.exitCode = 3;`);
  const cwd = join(folder, 'src');
  const run = () => npm(cwd, ['start', '--', '--json', 'a b&c'], { input: 'typed' }).done;
  const result = { status: 3, stdout: `${JSON.stringify([cwd, ['--json', 'a b&c'], 'typed'])}\n` };

  const together = await Promise.all([run(), run()]);
  expect(together).toMatchObject([result, result]);
  expect(together.filter(({ stderr }) => stderr.includes('installing'))).toHaveLength(1);

  const builtAt = statSync(join(folder, '.build/build.stamp')).mtimeMs;
  expect(await run()).toEqual({ ...result, stderr: '' });
  expect(statSync(join(folder, '.build/build.stamp')).mtimeMs).toBe(builtAt);
});

test('the build follows the source, past the lock of a dead process', async () => {
  const files = { 'src/old.ts': 'export {};', 'src/server/page.html': '<p>', '.build/build.lock': '99999999' };
  const folder = project('console.log(1);', { files });
  expect(await npm(folder, ['run', 'build']).done).toMatchObject({ status: 0, stdout: '' });
  expect(readFileSync(join(folder, 'dist/server/page.html'), 'utf8')).toBe('<p>');
  expect(statSync(join(folder, 'dist/cli/main.js')).mode & 0o111).toBe(0o111);
  expect(existsSync(join(folder, 'dist/old.d.ts'))).toBe(true);

  rmSync(join(folder, 'src/old.ts'));
  writeFileSync(join(folder, 'src/cli/main.ts'), 'console.log(2);');
  expect((await npm(folder, ['start']).done).stdout).toBe('2\n');
  expect(['old.js', 'old.d.ts'].filter((name) => existsSync(join(folder, 'dist', name)))).toEqual([]);
});

/** With an index, a project is bundled. */
function library() {
  const files = {
    'src/index.ts': "export * from './core/one.ts';\nexport * from './core/two.ts';",
    'src/core/one.ts': 'export const one = 1;',
    'src/core/two.ts': 'export const two = 2;',
  };
  const folder = project("import { one } from '../index.ts';\nconsole.log(one);", { files });
  // Beside the scripts, where npm leaves it alone.
  mkdirSync(join(folder, 'scripts/node_modules'));
  symlinkSync(resolve('node_modules/rolldown'), join(folder, 'scripts/node_modules/rolldown'));
  return folder;
}

test('an import of a deleted module fails the build, and says so without a stack trace', async () => {
  const folder = library();
  expect((await npm(folder, ['start']).done).stdout).toBe('1\n');
  rmSync(join(folder, 'src/core/one.ts'));
  const { status, stdout, stderr } = await npm(folder, ['start']).done;
  expect({ status, stdout }).toEqual({ status: 1, stdout: '' });
  expect(stderr).toContain('core/one.js');
  expect(stderr).not.toMatch(/^\s+at /m);
});

test('a bundle that is missing is built again', async () => {
  const folder = library();
  expect((await npm(folder, ['start']).done).stdout).toBe('1\n');
  rmSync(join(folder, 'dist/bundles'), { recursive: true });
  expect((await npm(folder, ['start']).done).stdout).toBe('1\n');
});

test('the dashboard is compiled for the browser, and again after an edit', async () => {
  const files = {
    'dashboard/tsconfig.json': readFileSync('dashboard/tsconfig.json', 'utf8'),
    'dashboard/index.html': '<p>',
    'dashboard/main.ts': "import type { T } from '../src/cli/main.ts';\nimport './view.ts';\nlet a: T;",
    'dashboard/view.ts': 'export const n: number = 1;',
  };
  const folder = project('export type T = 1;', { files });
  const built = (name) => readFileSync(join(folder, 'dist/dashboard', name), 'utf8');
  expect(await npm(folder, ['run', 'build']).done).toMatchObject({ status: 0, stdout: '' });
  expect([built('index.html'), built('main.js')]).toEqual(['<p>', 'import "./view.js";\nlet a;\n']);

  writeFileSync(join(folder, 'dashboard/view.ts'), 'export const n: number = 22;');
  expect(await npm(folder, ['start']).done).toMatchObject({ status: 0, stderr: '' });
  expect(built('view.js')).toBe('export const n = 22;\n');
});

test('a signal reaches the command once, under either kind of shell', async () => {
  const folder = project(`
    const alive = setTimeout(() => {}, 60_000);
    for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {
      console.log(signal);
      setTimeout(() => process.exit(130), 200);
    });
    console.log('ready');`);
  for (const shell of ['sh', 'bash']) {
    for (const signal of ['SIGINT', 'SIGTERM']) {
      const { child, done } = npm(folder, ['start'], { config: { npm_config_script_shell: shell } });
      await once(child.stdout, 'data');
      // A terminal signals the whole group; a supervisor only the process that it started.
      process.kill(signal === 'SIGINT' ? -child.pid : child.pid, signal);
      expect((await done).stdout).toBe(`ready\n${signal}\n`);
    }
  }
});

test('too old a Node gets one line', async () => {
  const { status, stderr } = await npm(project('', { node: '>=100.2' }), ['start']).done;
  expect(status).toBe(1);
  expect(stderr).toMatch(/^treadlight: Node 100\.2 or later is needed, and this is \d[^\n]*\n$/);
});

test('the lock file names no registry', () => {
  expect(readFileSync('package-lock.json', 'utf8')).not.toContain('"resolved"');
});
