import { spawnSync } from 'node:child_process';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from './folder-with.ts';

const script = resolve('scripts/check-imports.mjs');
const check = (files) => spawnSync(process.execPath, [script], { cwd: folderWith(files), encoding: 'utf8' });
const importing = (...paths) => `${paths.map((path) => `import '${path}';\n`).join('')}export type T = 1;\n`;

const sound = {
  'src/model/a.ts': importing(),
  'src/store/contract.ts': importing('../model/a.ts'),
  'src/store/sqlite/a.ts': importing('../contract.ts'),
  'src/blobs/s3-blobs.ts': importing('../store/contract.ts'),
  'src/engine/a.ts': importing('../store/contract.ts'),
  'src/library/a.ts': importing('../store/sqlite/a.ts', '../blobs/s3-blobs.ts', '../engine/a.ts'),
  'src/index.ts': importing('./library/a.ts'),
  'src/server/a.ts': importing('../index.ts'),
  'src/cli/a.ts': importing('../server/a.ts', '../library/a.ts', '../model/a.ts'),
};

test('imports that follow the layout pass', () => {
  expect(check(sound)).toMatchObject({ status: 0, stdout: expect.stringContaining('9 modules') });
}, 60_000);

test('each kind of wrong import fails, and is named', () => {
  const { status, stdout } = check({
    ...sound,
    'src/model/type.ts': "import type { T } from '../engine/a.ts';\nexport type U = T;\n",
    'src/engine/lazy.ts': "export const load = () => import('../store/sqlite/a.ts');\n",
    'src/jobs/a.ts': importing('../blobs/s3-blobs.ts'),
    'src/cli/b.ts': importing('../engine/a.ts'),
    'src/server/b.ts': importing('../cli/a.ts'),
    'src/url/a.ts': importing('./b.ts'),
    'src/url/b.ts': importing('./a.ts', './missing.ts'),
    'src/misc/a.ts': importing('../model/a.ts'),
  });
  expect(status).toBe(1);
  for (const finding of [
    'model-imports-a-later-layer: src/model/type.ts',
    'store-driver-outside-the-library: src/engine/lazy.ts',
    'blobs-driver-outside-the-library: src/jobs/a.ts',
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
