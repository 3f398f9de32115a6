import type { Command } from 'commander';
import { invalidUsage } from '../../../core/errors.ts';
import { formatDuration } from '../../../core/settings/setting-values.ts';
import { EXIT } from '../../../feature-support/commands/failure.ts';
import { counted, table, time } from '../../../feature-support/commands/format.ts';
import { shellLine } from '../../../feature-support/commands/next-steps.ts';
import { withStore } from '../../../feature-support/commands/open.ts';
import { reportCommand, type StoreFlags, valueOption } from '../../../feature-support/commands/options.ts';
import { report } from '../../../feature-support/commands/output.ts';
import type { Block, BlockOptions, BlockResult, HostDelay } from '../types.ts';

type BlockFlags = StoreFlags & BlockOptions;

function blockLines(blocks: Block[]): string[] {
  if (blocks.length === 0) return ['Nothing is blocked.'];
  return table(blocks.map(({ pattern, createdAt, reason }) => [pattern, time(createdAt), reason ?? '']));
}

function resultLines(result: BlockResult, flags: BlockFlags): string[] {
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

async function block(pattern: string | undefined, flags: BlockFlags): Promise<void> {
  const { reason, purge, forget, dryRun } = flags;
  if (pattern !== undefined) {
    const result = await withStore(flags, (crawl) => crawl.block(pattern, { reason, purge, forget, dryRun }));
    if (result.remaining.length > 0) process.exitCode = EXIT.failure;
    return report(flags, result, () => resultLines(result, flags));
  }
  if (reason !== undefined || purge || forget || dryRun) {
    throw invalidUsage('The pattern is missing. Say what to block, as in "block example.com".');
  }
  return report(flags, await withStore(flags, (crawl) => crawl.blocks()), blockLines);
}

export function registerBlock(program: Command): void {
  reportCommand(program, 'block', 'Stop every worker from fetching a site or part of one, or list the blocks')
    .argument('[PATTERN]', 'A domain with its subdomains, a URL prefix, an address range, a glob or re:PATTERN')
    .addOption(valueOption('--reason <TEXT>', 'Who asked, and why; "why" and the list of blocks show it'))
    .option('--purge', 'Also delete what was stored: pages, their history, media and bodies')
    .option('--forget', 'With --purge: also delete the URLs themselves, and the record of their requests')
    .option('--dry-run', 'With --purge: count what would be deleted, and change nothing')
    .action(block);
}

export function registerUnblock(program: Command): void {
  reportCommand(program, 'unblock', 'Lift a block')
    .argument('<PATTERN>', 'As "block" lists it')
    .action(async (input: string, flags: StoreFlags) => {
      const block = await withStore(flags, (crawl) => crawl.unblock(input));
      await report(flags, block, ({ pattern }) => [
        `Unblocked ${pattern}. Workers queue its skipped URLs again. If none is running, run: ${shellLine(['crawl'], flags)}`,
      ]);
    });
}

type HostFlags = StoreFlags & { delay?: string; clear?: boolean };

const LONGER_BY: Record<string, string> = {
  'crawl-delay': "the site's Crawl-delay",
  'back-off': 'a back-off after 429 or 503',
  'slow-replies': 'a back-off after slow replies',
};

function delayLine({ host, delayMs, hasOwnDelay, inForce }: HostDelay): string {
  const longer = inForce
    ? `, but ${formatDuration(inForce.delayMs)} is in force (${LONGER_BY[inForce.cause] ?? 'a brief back-off'})`
    : '';
  return `${host}: delay ${formatDuration(delayMs)} (${hasOwnDelay ? 'its own' : "the crawl's"})${longer}`;
}

const delayLines = (delays: HostDelay[]): string[] =>
  delays.length === 0 ? ['No host has a delay of its own.'] : delays.map(delayLine);

async function host(name: string | undefined, flags: HostFlags): Promise<void> {
  const { delay, clear } = flags;
  const isChange = delay !== undefined || clear;
  if (delay !== undefined && clear) throw invalidUsage('Give --delay or --clear, not both.');
  if (name === undefined) {
    if (isChange) throw invalidUsage('The host is missing. Name it, as in "host example.com".');
    return report(flags, await withStore(flags, (crawl) => crawl.hostDelays()), delayLines);
  }
  const result = await withStore(flags, async (crawl) =>
    isChange ? crawl.setHostDelay(name, delay ?? null) : ((await crawl.hostDelays(name))[0] as HostDelay),
  );
  return report(flags, result, () => [delayLine(result)]);
}

export function registerHost(program: Command): void {
  reportCommand(program, 'host', "Show or set one host's delay, or list the hosts that have their own")
    .argument('[HOST]')
    .addOption(valueOption('--delay <DURATION>', "Use this instead of the crawl's delay; a longer Crawl-delay wins"))
    .option('--clear', "Go back to the crawl's delay")
    .action(host);
}

export function registerPause(program: Command): void {
  reportCommand(program, 'pause', 'Stop every worker from making requests, until "resume"').action(
    async (flags: StoreFlags) => {
      const changed = await withStore(flags, (crawl) => crawl.pause());
      await report(flags, { paused: true, changed }, () => [
        `${changed ? 'Paused.' : 'The crawl was already paused.'} To continue, run: ${shellLine(['resume'], flags)}`,
      ]);
    },
  );
}

export function registerResume(program: Command): void {
  reportCommand(program, 'resume', 'End a pause').action(async (flags: StoreFlags) => {
    const changed = await withStore(flags, (crawl) => crawl.resume());
    await report(flags, { paused: false, changed }, () => [
      changed ? 'Resumed. Running workers carry on.' : 'The crawl was not paused.',
    ]);
  });
}
