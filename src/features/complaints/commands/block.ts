import type { Command } from 'commander';
import { TreadlightError } from '../../../core/errors.ts';
import { EXIT } from '../../../feature-support/commands/failure.ts';
import { counted, table, time } from '../../../feature-support/commands/format.ts';
import { shellLine } from '../../../feature-support/commands/next-steps.ts';
import { withStore } from '../../../feature-support/commands/open.ts';
import { reportCommand, type StoreFlags, valueOption } from '../../../feature-support/commands/options.ts';
import { report } from '../../../feature-support/commands/output.ts';
import type { Block, BlockOptions, BlockResult } from '../feature.ts';

type Flags = StoreFlags & BlockOptions;

function listLines(blocks: Block[]): string[] {
  if (blocks.length === 0) return ['Nothing is blocked.'];
  return table(blocks.map(({ pattern, createdAt, reason }) => [pattern, time(createdAt), reason ?? '']));
}

function resultLines(result: BlockResult, flags: Flags): string[] {
  const { pattern, purged, forgotten, objectVersions, remaining, dryRun } = result;
  const blocked = `Blocked ${pattern}. To lift the block, run: ${shellLine(['unblock', pattern], flags)}`;
  if (!purged) return [blocked];
  const [urls, bodies] = [counted(purged.urls, 'URL'), counted(purged.bodies, 'body', 'bodies')];
  const lines = dryRun
    ? [`Nothing was changed. This would block ${pattern}, purge ${urls}, and delete ${bodies}.`]
    : [blocked, `Purged ${urls}, and deleted ${bodies}.`];
  if (flags.forget) lines.push(`${dryRun ? 'It would forget' : 'Forgot'} ${counted(forgotten, 'URL')}.`);
  if (objectVersions > 0) {
    const versions = counted(objectVersions, 'old object version');
    lines.push(dryRun ? `It would also delete ${versions} that S3 holds now.` : `Deleted ${versions} from S3.`);
  }
  return [...lines, ...remaining];
}

async function block(pattern: string | undefined, flags: Flags): Promise<void> {
  const { reason, purge, forget, dryRun } = flags;
  if (pattern !== undefined) {
    const result = await withStore(flags, (crawl) => crawl.block(pattern, { reason, purge, forget, dryRun }));
    if (result.remaining.length > 0) process.exitCode = EXIT.failure;
    return report(flags, result, () => resultLines(result, flags));
  }
  if (reason !== undefined || purge || forget || dryRun) {
    throw new TreadlightError('invalid-usage', 'The pattern is missing. Say what to block, as in "block example.com".');
  }
  return report(flags, await withStore(flags, (crawl) => crawl.blocks()), listLines);
}

export function register(program: Command): void {
  reportCommand(program, 'block', 'Stop every worker from fetching a site or part of one, or list the blocks')
    .argument('[PATTERN]', 'A domain with its subdomains, a URL prefix, an address range, a glob or re:PATTERN')
    .addOption(valueOption('--reason <TEXT>', 'Who asked, and why; "why" and the list of blocks show it'))
    .option('--purge', 'Also delete what was stored: pages, their history, media and bodies')
    .option('--forget', 'With --purge: also delete the URLs themselves, and the record of their requests')
    .option('--dry-run', 'With --purge: count what would be deleted, and change nothing')
    .action(block);
}
