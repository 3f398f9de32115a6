import type { Command } from 'commander';
import { shellLine } from '../../../feature-support/commands/next-steps.ts';
import { withStore } from '../../../feature-support/commands/open.ts';
import { reportCommand, type StoreFlags } from '../../../feature-support/commands/options.ts';
import { report } from '../../../feature-support/commands/output.ts';

export function register(program: Command): void {
  reportCommand(program, 'unblock', 'Lift a block')
    .argument('<PATTERN>', 'As "block" lists it')
    .action(async (typed: string, flags: StoreFlags) => {
      const block = await withStore(flags, (crawl) => crawl.unblock(typed));
      await report(flags, block, ({ pattern }) => [
        `Unblocked ${pattern}. Workers queue its skipped URLs again. If none is running, run: ${shellLine(['crawl'], flags)}`,
      ]);
    });
}
