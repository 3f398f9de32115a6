import { Command } from 'commander';
import { expect, test } from 'vitest';
import { COMMANDS } from '../../src/cli/commands/index.ts';
import { apiReport } from './api-report.ts';

// A line that leaves one of these files breaks a released program. After adding to them, run: npm test -- test/release -u

test('the library matches its report', async () => {
  await expect(apiReport()).toMatchFileSnapshot('api.txt');
});

test('the help texts match their report', async () => {
  const program = new Command('treadlight');
  for (const load of Object.values(COMMANDS)) (await load()).register(program);
  const helpOf = (command) => [
    command.configureHelp({ helpWidth: 200 }).helpInformation(),
    ...command.commands.flatMap(helpOf),
  ];
  await expect(helpOf(program).join('\n')).toMatchFileSnapshot('help.txt');
});
