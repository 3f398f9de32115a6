// tsc emits into a staging folder, and changed files are renamed into dist/, so a running program never reads half a file.
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { onceAmongProcesses } from './lock.mjs';
import { fail, readIfPresent, root, statePath } from './project.mjs';

// Each TypeScript project. The dashboard imports only types from the server, so it compiles without reading them.
const PROJECTS = [
  { folder: 'src', output: '', flags: [] },
  {
    folder: 'dashboard',
    output: 'dashboard',
    flags: '-p dashboard --noResolve --noEmit false --rewriteRelativeImportExtensions'.split(' '),
  },
  { folder: 'page-script', output: 'page-script', flags: '-p page-script --noEmit false'.split(' ') },
].filter(({ folder }) => fs.existsSync(join(root, folder)));
const assembly = join(root, 'assembly');
const dist = join(root, 'dist');
export const COMMAND = join(dist, 'cli', 'main.js');
export const COMPILER = join(root, 'node_modules', 'typescript', 'bin', 'tsc');
const WASM_COMPILER = join(root, 'node_modules', 'assemblyscript', 'bin', 'asc.js');
const BUNDLER = join(root, 'scripts', 'setup', 'bundle.mjs');
const WASM = join('parse', 'html', 'core.wasm');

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
const SHARED_WITH_ASSEMBLY = join(root, 'src', 'parse', 'html', 'layout.ts');
const assemblyStamp = () =>
  stampOf([SHARED_WITH_ASSEMBLY, ...filesUnder(assembly).map((file) => join(assembly, file))]);

/** Each source file, with its path under dist/ before the extension changes. */
const sourceFiles = () =>
  PROJECTS.flatMap(({ folder, output }) =>
    filesUnder(join(root, folder)).map((file) => ({ from: join(root, folder, file), to: join(output, file) })),
  );

const fingerprint = (files) =>
  stampOf([join(root, 'tsconfig.json'), BUNDLER, ...files.map(({ from }) => from)]) + assemblyStamp();

export function isBuildStale() {
  if (readIfPresent(statePath('build.stamp')) !== fingerprint(sourceFiles())) return true;
  const outputs = readIfPresent(statePath('build.outputs'))?.split('\n');
  return outputs?.some((file) => !fs.existsSync(join(dist, file))) ?? true;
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

function compileProject(output, flags) {
  const emit = ['--noCheck', '--incremental', '--outDir', output, '--tsBuildInfoFile', join(output, 'tsbuildinfo')];
  const { status } = spawnSync(process.execPath, [COMPILER, ...flags, ...emit], { cwd: root, stdio: ['ignore', 2, 2] });
  // With 1 and 2, tsc has reported faults in some files and emitted the rest.
  if (status === null || status > 2 || !fs.existsSync(output)) fail('the build failed; tsc gives the cause above.');
}

/** Gives the folder of the bundled library, or null if the project is only a command. */
function bundleLibrary(staging, files) {
  if (!files.some(({ to }) => to === 'index.ts')) return null;
  const output = statePath('bundled');
  const modules = files.filter(({ from, to }) => from.startsWith(join(root, 'src')) && isCompiled(to));
  const options = { cwd: root, input: modules.map(({ to }) => mainOutput(to)).join('\n'), stdio: ['pipe', 2, 2] };
  const { status } = spawnSync(process.execPath, [BUNDLER, staging, output], options);
  if (status !== 0) fail('the build failed; rolldown gives the cause above.');
  return output;
}

function build() {
  const files = sourceFiles();
  // Taken first, so that an edit made during the build leaves it stale.
  const stamp = fingerprint(files);
  const staging = statePath('emit');
  for (const { output, flags } of PROJECTS) compileProject(join(staging, output), flags);
  for (const file of wasmOutputs()) compileAssembly(join(staging, file));

  const origins = new Map(wasmOutputs().map((file) => [file, join(staging, file)]));
  for (const { from, to } of files) {
    if (!isCompiled(to)) origins.set(to, from);
    else for (const file of [mainOutput(to), to.replace(/ts$/, 'd.ts')]) origins.set(file, join(staging, file));
  }
  const bundled = bundleLibrary(staging, files);
  if (bundled) for (const file of filesUnder(bundled)) origins.set(file, join(bundled, file));
  for (const [file, origin] of origins) publish(origin, join(dist, file));
  for (const file of filesUnder(dist)) if (!origins.has(file)) fs.rmSync(join(dist, file));
  const outputs = filesUnder(dist).filter((file) => !file.endsWith('.d.ts'));
  fs.writeFileSync(statePath('build.outputs'), outputs.join('\n'));
  fs.writeFileSync(statePath('build.stamp'), stamp);
}

export function ensureBuilt() {
  onceAmongProcesses('build', isBuildStale, build);
}
