// tsc emits into a staging folder, and changed files are renamed into dist/, so a running program never reads half a file.
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { onceAmongProcesses } from './lock.mjs';
import { fail, readIfPresent, root, statePath } from './project.mjs';

const source = join(root, 'src');
const assembly = join(root, 'assembly');
const dist = join(root, 'dist');
export const COMMAND = join(dist, 'cli', 'main.js');
export const COMPILER = join(root, 'node_modules', 'typescript', 'bin', 'tsc');
const WASM_COMPILER = join(root, 'node_modules', 'assemblyscript', 'bin', 'asc.js');
const WASM = join('content', 'html', 'core.wasm');

function filesUnder(folder, prefix = '') {
  if (!fs.existsSync(folder)) return [];
  return fs
    .readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith('.'))
    .flatMap((entry) => {
      const path = join(prefix, entry.name);
      return entry.isDirectory() ? filesUnder(join(folder, entry.name), path) : [path];
    });
}

const isCompiled = (file) => file.endsWith('.ts') && !file.endsWith('.d.ts');
const mainOutput = (file) => (isCompiled(file) ? file.replace(/ts$/, 'js') : file);

function stampOf(paths) {
  return paths
    .map((path) => {
      const stats = fs.statSync(path, { throwIfNoEntry: false });
      return `${path.slice(root.length)} ${stats?.size} ${stats?.mtimeMs}\n`;
    })
    .join('');
}

const wasmOutputs = () => (fs.existsSync(assembly) ? [WASM] : []);
const assemblyStamp = () => stampOf(filesUnder(assembly).map((file) => join(assembly, file)));

function fingerprint(files) {
  return stampOf([join(root, 'tsconfig.json'), ...files.map((file) => join(source, file))]) + assemblyStamp();
}

export function isBuildStale() {
  const files = filesUnder(source);
  if (readIfPresent(statePath('build.stamp')) !== fingerprint(files)) return true;
  return [...files, ...wasmOutputs()].some((file) => !fs.existsSync(join(dist, mainOutput(file))));
}

function publish(from, to) {
  if (!fs.existsSync(from)) return;
  const bytes = fs.readFileSync(from);
  if (fs.existsSync(to) && bytes.equals(fs.readFileSync(to))) return;
  const partial = statePath('partial');
  fs.mkdirSync(dirname(to), { recursive: true });
  fs.writeFileSync(partial, bytes);
  fs.chmodSync(partial, to === COMMAND ? 0o755 : 0o644);
  fs.renameSync(partial, to);
}

function compileAssembly(output) {
  // Warning 112 is for vectors that cross to JavaScript, and none does.
  const flags = [
    ...'-O3 --enable simd --runtime stub --use abort= --disableWarning 112'.split(' '),
    '--outFile',
    output,
  ];
  const stamp = assemblyStamp() + stampOf([WASM_COMPILER]) + flags.join(' ');
  if (fs.existsSync(output) && readIfPresent(statePath('assembly.stamp')) === stamp) return;
  // With this flag already set, asc does not start a second process.
  const command = ['--enable-source-maps', WASM_COMPILER, join('assembly', 'index.ts'), ...flags];
  const { status } = spawnSync(process.execPath, command, { cwd: root, stdio: ['ignore', 2, 2] });
  if (status !== 0) fail('the build failed; asc gives the cause above.');
  fs.writeFileSync(statePath('assembly.stamp'), stamp);
}

function build() {
  const files = filesUnder(source);
  // Taken first, so that an edit made during the build leaves it stale.
  const stamp = fingerprint(files);
  const staging = statePath('emit');
  const flags = ['--noCheck', '--incremental', '--outDir', staging, '--tsBuildInfoFile', join(staging, 'tsbuildinfo')];
  const { status } = spawnSync(process.execPath, [COMPILER, ...flags], { cwd: root, stdio: ['ignore', 2, 2] });
  // With 1 and 2, tsc has reported faults in some files and emitted the rest.
  if (status === null || status > 2 || !fs.existsSync(staging)) fail('the build failed; tsc gives the cause above.');

  const origins = new Map();
  for (const file of wasmOutputs()) {
    compileAssembly(join(staging, file));
    origins.set(file, staging);
  }
  for (const file of files) {
    if (!isCompiled(file)) origins.set(file, source);
    else origins.set(mainOutput(file), staging).set(file.replace(/ts$/, 'd.ts'), staging);
  }
  for (const [file, folder] of origins) publish(join(folder, file), join(dist, file));
  for (const file of filesUnder(dist)) if (!origins.has(file)) fs.rmSync(join(dist, file));
  fs.writeFileSync(statePath('build.stamp'), stamp);
}

export function ensureBuilt() {
  onceAmongProcesses('build', isBuildStale, build);
}
