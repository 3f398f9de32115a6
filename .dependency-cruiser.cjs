/** The folders of src/. Each imports only from those before it. */
const LAYERS = 'model url content net frontier store blobs engine jobs reports library server cli'.split(' ');

const DRIVERS = { store: '^src/store/(sqlite|postgres|redis)', blobs: '^src/blobs/(folder|s3|database)' };

const pathsOf = (...layers) =>
  layers.flatMap((layer) => (layer === 'library' ? ['^src/library/', '^src/index\\.ts$'] : [`^src/${layer}/`]));

const rule = (name, comment, from, to) => ({ name, comment, severity: 'error', from, to });

module.exports = {
  forbidden: [
    ...LAYERS.slice(0, -1).map((layer, index) =>
      rule(
        `${layer}-imports-a-later-layer`,
        `The order is ${LAYERS.join(', ')}.`,
        { path: pathsOf(layer) },
        { path: pathsOf(...LAYERS.slice(index + 1)) },
      ),
    ),
    ...Object.entries(DRIVERS).map(([layer, drivers]) =>
      rule(
        `${layer}-driver-outside-the-library`,
        'Only the library picks a driver; the rest know the contracts.',
        { path: '^src/', pathNot: pathsOf(layer, 'library') },
        { path: drivers },
      ),
    ),
    rule(
      'shell-bypasses-the-library',
      'The server and the command line are thin shells over the library.',
      { path: pathsOf('server', 'cli') },
      { path: '^src/', pathNot: pathsOf('model', 'library', 'server', 'cli') },
    ),
    rule('importer-in-no-layer', 'Give it a place in LAYERS.', { path: '^src/', pathNot: pathsOf(...LAYERS) }, {}),
    rule(
      'import-in-no-layer',
      'Only src/ and its dependencies are shipped.',
      { path: '^src/' },
      { dependencyTypes: ['local'], pathNot: pathsOf(...LAYERS) },
    ),
    rule('cycle', 'Move what both need into a file of its own.', { path: '^src/' }, { circular: true }),
    rule('unresolved', 'The import leads nowhere.', { path: '^src/' }, { couldNotResolve: true }),
    rule(
      'not-a-dependency',
      'An installed Treadlight has only the packages under "dependencies".',
      { path: '^src/' },
      { dependencyTypes: ['npm-dev', 'npm-no-pkg'], dependencyTypesNot: ['npm', 'type-only'] },
    ),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    // Browser scripts are served, not imported.
    exclude: { path: '^src/.*\\.js$' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default', 'types'] },
  },
};
