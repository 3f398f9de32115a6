// Usage: node bundle.mjs FROM TO, with the paths of the modules under FROM on standard input.
// Loading a module costs Node more than running it, so the several hundred that a crawl starts with are joined into a
// few files. Each module keeps its path, as a file that re-exports, so there is one copy of it however it is reached.
import { dirname, join, posix, relative, resolve, sep } from 'node:path';
import { text } from 'node:stream/consumers';
import { rolldown } from 'rolldown';

/**
 * A module belongs to the first stage whose roots import it, directly or not. A stage has one file for each top folder.
 * Stages and folders both import one way, so the files do too, and a child process loads only the folders that it uses.
 */
const STAGES = {
  library: /^index\.js$/,
  command: /^cli\/program\.js$/,
  report: /^features\/inspect\/(commands\/)?(status|why)\.js$/,
  worker: /^features\/(crawl\/(working|seeds\/seeding)|\w+\/(job|extension))\.js$|^blobs\/drivers\/folder\.js$/,
  sqlite: /^store\/drivers\/sqlite\/sqlite-database\.js$/,
  postgres: /^store\/drivers\/postgres\/postgres-database\.js$/,
  crawl: /^features\/crawl\/commands\/crawl\.js$/,
};

const [from, to] = process.argv.slice(2);
const modules = (await text(process.stdin)).split('\n').map((file) => resolve(from, file));
const inputFolder = join(resolve(from), sep);
const pathOf = (id) => relative(from, id).split(sep).join('/');

/** The file that each joined module goes to. */
function bundlesOf(importsOf) {
  const bundles = new Map();
  for (const [stage, roots] of Object.entries(STAGES)) {
    const reached = new Set(modules.filter((id) => roots.test(pathOf(id))));
    for (const id of reached) for (const next of importsOf(id)) if (modules.includes(next)) reached.add(next);
    for (const id of reached) {
      const folder = pathOf(dirname(id)).split('/')[0];
      if (folder && !bundles.has(id)) bundles.set(id, `${stage}-${folder}`);
    }
  }
  return bundles;
}

// One message, without the bundler's own stack.
process.on('uncaughtException', (error) => {
  console.error(error.message);
  process.exit(1);
});

const paths = new Set(modules.map(pathOf));
let bundles;
let deleted;
const plugin = {
  name: 'bundles',
  // `import.meta.url` must stay the module's own path. It gets a placeholder here, which `renderChunk` fills in.
  transform: (code, id) =>
    code.replace(/import\.meta\.url\b/g, () => `import.meta.urlOf(${JSON.stringify(pathOf(id))})`),
  buildEnd() {
    // The compiler leaves the output of a deleted source file in place.
    deleted = [...this.getModuleIds()].find((id) => id.startsWith(inputFolder) && !paths.has(pathOf(id)));
    bundles = bundlesOf((id) => this.getModuleInfo(id).importedIds);
  },
  renderChunk: (code, { fileName }) =>
    code.replace(/import\.meta\.urlOf\("(.*?)"\)/g, (_, path) =>
      path === fileName
        ? 'import.meta.url'
        : `new URL(${JSON.stringify(`./${posix.relative(posix.dirname(fileName), path)}`)}, import.meta.url).href`,
    ),
};

const build = await rolldown({
  input: Object.fromEntries(modules.map((id) => [pathOf(id).replace(/\.js$/, ''), id])),
  platform: 'node',
  external: (id) => !id.startsWith('.') && !id.startsWith(inputFolder),
  treeshake: false,
  preserveEntrySignatures: 'allow-extension',
  plugins: [plugin],
});
await build.write({
  dir: to,
  cleanDir: true,
  chunkFileNames: 'bundles/[name].js',
  minifyInternalExports: false,
  comments: false,
  codeSplitting: {
    includeDependenciesRecursively: false,
    groups: [{ debugName: 'stages', name: (id) => bundles.get(id) }],
  },
});
if (deleted) throw new Error(`${pathOf(deleted)} is imported, but its source file is gone.`);
