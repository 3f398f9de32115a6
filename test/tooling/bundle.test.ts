import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const run = (script) => execFileSync(process.execPath, ['--input-type=module', '-e', script], { encoding: 'utf8' });

test('a bundled module is one and the same by its own path and through the library', () => {
  const script = `import { TreadlightError } from './dist/index.js';
    import * as errors from './dist/core/errors.js';
    console.log(TreadlightError === errors.TreadlightError, errors.invalidUsage('no').name);`;
  expect(run(script)).toBe('true TreadlightError\n');
});

test('bundles import one way, so any of them can be loaded first', () => {
  const importsOf = (name) =>
    Array.from(readFileSync(`dist/bundles/${name}`, 'utf8').matchAll(/^import .*"\.\/(.*)";$/gm), ([, to]) => to);
  const left = new Map(readdirSync('dist/bundles').map((name) => [name, importsOf(name)]));
  expect(left.get('worker-engine.js')).toContain('library-core.js');
  for (let size = 0; size !== left.size; ) {
    size = left.size;
    for (const [name, imports] of left) if (!imports.some((to) => left.has(to))) left.delete(name);
  }
  expect([...left.keys()]).toEqual([]);
});
