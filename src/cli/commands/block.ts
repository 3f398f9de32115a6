import type { Command } from 'commander';
import type { Block, BlockResult } from '../../library/complaints/complaints.ts';
import { TreadlightError } from '../../model/errors.ts';
import { counted, table, time } from '../format.ts';
import { shellLine } from '../next-steps.ts';
import { withStore } from '../open.ts';
import { reportCommand, type StoreFlags, valueOption } from '../options.ts';
import { report } from '../output.ts';

type Flags = StoreFlags & { reason?: string; purge?: boolean };

function listLines(blocks: Block[]): string[] {
  if (blocks.length === 0) return ['Nothing is blocked.'];
  return table(blocks.map(({ pattern, createdAt, reason }) => [pattern, time(createdAt), reason ?? '']));
}

function resultLines({ pattern, purged }: BlockResult, flags: Flags): string[] {
  const blocked = `Blocked ${pattern}. To lift the block, run: ${shellLine(['unblock', pattern], flags)}`;
  if (!purged) return [blocked];
  return [blocked, `Purged ${counted(purged.urls, 'URL')}, and deleted ${counted(purged.bodies, 'body', 'bodies')}.`];
}

async function block(pattern: string | undefined, flags: Flags): Promise<void> {
  const { reason, purge } = flags;
  if (pattern !== undefined) {
    const result = await withStore(flags, (crawl) => crawl.block(pattern, { reason, purge }));
    return report(flags, result, () => resultLines(result, flags));
  }
  if (reason !== undefined || purge) {
    throw new TreadlightError('invalid-usage', 'The pattern is missing. Say what to block, as in "block example.com".');
  }
  return report(flags, await withStore(flags, (crawl) => crawl.blocks()), listLines);
}

export function register(program: Command): void {
  reportCommand(program, 'block', 'Stop every worker from fetching a site or part of one, or list the blocks')
    .argument('[PATTERN]', 'A domain with its subdomains, a URL prefix, an address range, a glob or re:PATTERN')
    .addOption(valueOption('--reason <TEXT>', 'Who asked, and why; "why" and the list of blocks show it'))
    .option('--purge', 'Also delete what was stored: pages, their history, media and bodies')
    .action(block);
}
