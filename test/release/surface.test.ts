import { Command } from 'commander';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { FEATURES } from '../../src/app/crawl.ts';
import { COMMANDS } from '../../src/cli/commands.ts';
import { serve } from '../server/served.ts';
import { newStore } from '../support/crawl.ts';
import { apiReport } from './api-report.ts';

// A line that leaves one of these files breaks a released program. After adding to them, run: npm test -- test/release -u

test('the library matches its report', async () => {
  await expect(apiReport()).toMatchFileSnapshot('api.txt');
});

test('the help texts match their report', async () => {
  const program = new Command('treadlight');
  for (const load of Object.values(COMMANDS)) (await load()).register(program, FEATURES);
  const helpOf = (command) => [
    command.configureHelp({ helpWidth: 200 }).helpInformation(),
    ...command.commands.flatMap(helpOf),
  ];
  await expect(helpOf(program).join('\n')).toMatchFileSnapshot('help.txt');
});

test('the routes match their report', async () => {
  const { body } = await (await serve(await newStore().open())).get('/openapi.json');
  // The order in which routes are mounted is no part of the API.
  const sorted = (object) => Object.fromEntries(Object.entries(object).sort(([a], [b]) => (a < b ? -1 : 1)));
  const report = { paths: sorted(body.paths), schemas: sorted(body.components.schemas), security: body.security };
  await expect(stringify(report, { aliasDuplicateObjects: false, lineWidth: 0 })).toMatchFileSnapshot('routes.txt');
});
