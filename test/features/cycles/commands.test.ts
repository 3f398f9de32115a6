import { expect, test } from 'vitest';
import { QUICK, serve, shell } from '../../support/shell.ts';
import { page } from '../../support/site.ts';

test('a schedule is added, fired by a worker, listed and removed, and recrawl says when nothing is due', async () => {
  const { run, json } = shell();
  const origin = await serve({ '/': page('home') });
  const added = await run(['schedule', 'add', 'often', origin, '--cron', '* * * * * *', '--max-depth', '0', ...QUICK]);
  expect(added.stdout).toContain('often: * * * * * * (UTC)');
  await expect.poll(async () => (await json(['work', '--until-done'])).withContent, { timeout: 40_000 }).toBe(1);
  expect(await json(['schedule', 'list'])).toMatchObject([
    { name: 'often', settings: { maxDepth: 0 }, lastCycle: expect.stringMatching(/^often\/\d{4}-\d\d-\d\d/) },
  ]);
  expect((await run(['schedule', 'remove', 'often'])).code).toBe(0);
  expect(await run(['recrawl', '--due'])).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Nothing is due/) });
});
