import type { Command } from 'commander';
import { shellLine } from '../../../feature-support/commands/next-steps.ts';
import { withStore } from '../../../feature-support/commands/open.ts';
import { reportCommand, type StoreFlags } from '../../../feature-support/commands/options.ts';
import { report } from '../../../feature-support/commands/output.ts';

export function register(program: Command): void {
  reportCommand(program, 'pause', 'Stop every worker from making requests, until "resume"').action(
    async (flags: StoreFlags) => {
      const changed = await withStore(flags, (crawl) => crawl.pause());
      await report(flags, { paused: true, changed }, () => [
        `${changed ? 'Paused.' : 'The crawl was already paused.'} To continue, run: ${shellLine(['resume'], flags)}`,
      ]);
    },
  );
}
