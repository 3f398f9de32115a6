/** The folders of src/. Each imports only from those before it. */
const LAYERS = 'core url http parse policy blobs store engine feature-support features app server mcp cli'.split(' ');

const pathsOf = (...layers) =>
  layers.flatMap((layer) => (layer === 'app' ? ['^src/app/', '^src/index\\.ts$'] : [`^src/${layer}/`]));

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
    ...['store', 'blobs'].map((layer) =>
      rule(
        `${layer}-driver-outside-app`,
        'Only app/ picks a driver; the rest know the contracts.',
        { path: '^src/', pathNot: pathsOf(layer, 'app') },
        { path: `^src/${layer}/drivers/` },
      ),
    ),
    rule(
      'feature-bypasses-an-index',
      'Features import each other only through index.ts.',
      { path: '^src/features/([^/]+)/' },
      { path: '^src/features/', pathNot: ['^src/features/$1/', '^src/features/[^/]+/index\\.ts$'] },
    ),
    rule(
      'app-bypasses-a-feature',
      'app/ knows a feature by its feature.ts and its index.ts.',
      { path: '^src/app/' },
      { path: '^src/features/', pathNot: '^src/features/[^/]+/(feature|index)\\.ts$' },
    ),
    rule(
      'shell-bypasses-the-library',
      'The servers and the command line only start up, and mount what the features give.',
      { path: pathsOf('server', 'mcp', 'cli') },
      { path: '^src/', pathNot: pathsOf('core', 'feature-support', 'app', 'server', 'mcp', 'cli') },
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
