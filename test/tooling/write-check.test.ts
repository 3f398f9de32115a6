// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are source code
import { spawnSync } from 'node:child_process';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from './folder-with.ts';

const script = resolve('scripts/check-writes.mjs');
const check = (files) => spawnSync(process.execPath, [script], { cwd: folderWith(files), encoding: 'utf8' });

test('reads, writes to own tables and words in other senses pass', () => {
  const result = check({
    'src/store/a.ts':
      'run(`DELETE FROM ${table}`); setImmediate(mediaTypeOf); run("BEGIN IMMEDIATE; SET search_path = a")',
    'src/store/migrations/a.ts': 'run("CREATE TABLE media_uses (key TEXT)")',
    'src/features/search/a.ts':
      'run(`INSERT INTO search_${corpus} SELECT 1 FROM urls ON CONFLICT DO UPDATE SET a = 1`)',
    'src/features/feed/a.ts':
      '// UPDATE urls\nrun("SELECT 1 FROM urls FOR UPDATE SKIP LOCKED"); say("Update the hosts")',
  });
  expect(result).toMatchObject({ status: 0, stdout: '0 faults in 4 files\n' });
}, 60_000);

test('each kind of wrong write or mention fails, and is named', () => {
  const cases = [
    ['app/a.ts', 'run("DELETE FROM consumers")', 'writes consumers, which belongs to features/feed'],
    ['engine/a.ts', 'run(`UPDATE\n  urls SET seed = 0`)', 'writes the core table urls'],
    ['engine/b.ts', 'const hasMedia = true', 'mentions media'],
    ['features/feed/a.ts', 'run(`INSERT OR IGNORE INTO main."hosts" VALUES (1)`)', 'writes the core table hosts'],
    ['features/feed/b.ts', 'run(`DELETE FROM ${table}`)', 'writes a table whose name is computed'],
    ['features/feed/c.ts', 'run("DELETE FROM " + table)', 'writes a table whose name is computed'],
    ['features/feed/d.ts', 'run(`DELETE FROM consumers${suffix}`)', 'writes a table whose name is computed'],
    ['features/feed/e.ts', 'run("update urls set seed = 0")', 'writes the core table urls'],
    ['features/search/a.ts', 'run(`DELETE FROM media_${name}`)', 'writes media_…, which belongs to features/media'],
    ['store/a.ts', '// Skips the search_queue.', 'mentions search'],
  ];
  const { status, stdout } = check(Object.fromEntries(cases.map(([path, source]) => [`src/${path}`, source])));
  expect(status).toBe(1);
  expect(stdout.trim().split('\n')).toEqual([
    ...cases.map(([path, , fault]) => expect.stringContaining(`src/${path}:1 ${fault}`)),
    '10 faults in 10 files',
  ]);
}, 60_000);
