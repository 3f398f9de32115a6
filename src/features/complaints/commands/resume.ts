import type { Command } from 'commander';
import { withStore } from '../../../feature-support/commands/open.ts';
import { reportCommand, type StoreFlags } from '../../../feature-support/commands/options.ts';
import { report } from '../../../feature-support/commands/output.ts';

export function register(program: Command): void {
  reportCommand(program, 'resume', 'End a pause').action(async (flags: StoreFlags) => {
    const changed = await withStore(flags, (crawl) => crawl.resume());
    await report(flags, { paused: false, changed }, () => [
      changed ? 'Resumed. Running workers carry on.' : 'The crawl was not paused.',
    ]);
  });
}
