import type { Command } from 'commander';
import { EXIT } from '../../../feature-support/commands/failure.ts';
import { counted, number, section, table } from '../../../feature-support/commands/format.ts';
import { withStore } from '../../../feature-support/commands/open.ts';
import { reportCommand, type StoreFlags } from '../../../feature-support/commands/options.ts';
import { report } from '../../../feature-support/commands/output.ts';
import type { Verification } from '../verify.ts';

const MAX_LINES = 20;

function verificationLines(verification: Verification): string[] {
  const { ok, checked, damaged, problems, frozen, unreferenced, unreferencedFiles } = verification;
  const faults = problems
    .slice(0, MAX_LINES)
    .map(({ url, version, current, message }) => `  ${url}${current ? '' : ` (version ${version})`}: ${message}`);
  const files = unreferencedFiles
    .slice(0, MAX_LINES)
    .map(({ name, length, tier }) => [name, counted(length, 'byte'), tier ?? '']);
  return [
    `Checked ${counted(checked - frozen, 'body', 'bodies')}: ${ok ? 'all are there and match their hashes' : `${number(damaged)} missing or damaged`}.`,
    ...(frozen > 0 ? [`Not read: ${number(frozen)} in a storage class that must be restored first.`] : []),
    ...section('Problems:', faults, damaged),
    ...section(
      'Note: no commit refers to these files. A crash can leave them, and they do no harm.',
      table(files),
      unreferenced,
    ),
  ];
}

export function register(program: Command): void {
  reportCommand(program, 'verify', 'Check that every stored body is there and matches its hash').action(
    (flags: StoreFlags) =>
      withStore(flags, async (crawl) => {
        const verification = await crawl.verify();
        if (!verification.ok) process.exitCode = EXIT.failure;
        await report(flags, verification, verificationLines);
      }),
  );
}
