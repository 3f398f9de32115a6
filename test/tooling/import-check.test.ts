import { spawnSync } from 'node:child_process';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from './folder-with.ts';

const script = resolve('scripts/check-imports.mjs');
const check = (files) => spawnSync(process.execPath, [script], { cwd: folderWith(files), encoding: 'utf8' });
const importing = (...paths) => `${paths.map((path) => `import '${path}';\n`).join('')}export type T = 1;\n`;

const sound = {
  'src/core/a.ts': importing(),
  'src/blobs/drivers/s3.ts': importing('../../core/a.ts'),
  'src/store/contract.ts': importing('../core/a.ts'),
  'src/store/drivers/a.ts': importing('../contract.ts'),
  'src/engine/a.ts': importing('../store/contract.ts'),
  'src/features/one/a.ts': importing('../../engine/a.ts'),
  'src/features/one/index.ts': importing('./a.ts'),
  'src/features/two/feature.ts': importing('../one/index.ts'),
  'src/app/a.ts': importing('../store/drivers/a.ts', '../blobs/drivers/s3.ts', '../features/two/feature.ts'),
  'src/index.ts': importing('./app/a.ts'),
  'src/server/a.ts': importing('../index.ts'),
  'src/cli/a.ts': importing('../server/a.ts', '../app/a.ts', '../core/a.ts'),
};

test('imports that follow the layout pass', () => {
  expect(check(sound)).toMatchObject({ status: 0, stdout: expect.stringContaining('12 modules') });
}, 60_000);

test('each kind of wrong import fails, and is named', () => {
  const { status, stdout } = check({
    ...sound,
    'src/core/type.ts': "import type { T } from '../engine/a.ts';\nexport type U = T;\n",
    'src/engine/lazy.ts': "export const load = () => import('../store/drivers/a.ts');\n",
    'src/features/one/b.ts': importing('../../blobs/drivers/s3.ts', '../two/index.ts'),
    'src/features/two/index.ts': importing(),
    'src/features/two/b.ts': importing('../one/a.ts'),
    'src/app/b.ts': importing('../features/one/a.ts'),
    'src/cli/b.ts': importing('../engine/a.ts'),
    'src/server/b.ts': importing('../cli/a.ts'),
    'src/url/a.ts': importing('./b.ts'),
    'src/url/b.ts': importing('./a.ts', './missing.ts'),
    'src/misc/a.ts': importing('../core/a.ts'),
  });
  expect(status).toBe(1);
  for (const finding of [
    'core-imports-a-later-layer: src/core/type.ts',
    'store-driver-outside-app: src/engine/lazy.ts',
    'blobs-driver-outside-app: src/features/one/b.ts',
    'feature-bypasses-an-index: src/features/two/b.ts',
    'features-in-a-cycle: one → two → one',
    'app-bypasses-a-feature: src/app/b.ts',
    'shell-bypasses-the-library: src/cli/b.ts',
    'server-imports-a-later-layer: src/server/b.ts',
    'cycle: src/url/',
    'unresolved: src/url/b.ts',
    'importer-in-no-layer: src/misc/a.ts',
  ]) {
    expect(stdout).toContain(finding);
  }
}, 60_000);

test('a check that read no module fails', () => {
  expect(check({ 'src/notes.txt': '' })).toMatchObject({ status: 1, stderr: expect.stringContaining('no module') });
}, 60_000);
