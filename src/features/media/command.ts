import type { Command } from 'commander';
import { counted, number, timeSpan } from '../../feature-support/commands/format.ts';
import { shellLine } from '../../feature-support/commands/next-steps.ts';
import { withStore } from '../../feature-support/commands/open.ts';
import { listOption, reportCommand, type StoreFlags } from '../../feature-support/commands/options.ts';
import { reportEach, tell } from '../../feature-support/commands/output.ts';
import type { MediaFilter, MediaItem } from './types.ts';

type Flags = StoreFlags & MediaFilter;

function mediaLine(item: MediaItem): string {
  const { url, type, size, width, height, duration, state, reason, detail, alt, caption, pages, renditions } = item;
  const label = alt ?? caption;
  return [
    url,
    type,
    `${number(size)} bytes`,
    width !== null && `${width}x${height}`,
    duration !== null && timeSpan(duration),
    counted(pages.length, 'page'),
    state === 'done' ? counted(renditions.length, 'rendition') : state + (reason ? ` (${reason}: ${detail})` : ''),
    label !== null && JSON.stringify(label),
  ]
    .filter(Boolean)
    .join('  ');
}

function list(flags: Flags): Promise<void> {
  return withStore(flags, async (crawl) => {
    const count = await reportEach(flags, crawl.media(flags), mediaLine);
    if (flags.json) return;
    if (count > 0) tell(`${counted(count, 'media URL')}.`);
    else if (flags.host ?? flags.kind ?? flags.state) tell('No media match.');
    else tell(`No media. To download some, run: ${shellLine(['recrawl', '--media', 'images,video,audio'], flags)}`);
  });
}

export function register(program: Command): void {
  const media = program.command('media').description('List the images, video and audio that were downloaded');
  reportCommand(media, 'list', 'List media with their tags; with --json, as one object a line')
    .addOption(listOption('--host <HOST>', 'Only files on this host (repeatable)'))
    .addOption(listOption('--kind <KIND>', 'Only images, video or audio (repeatable)'))
    .addOption(listOption('--state <STATE>', 'Only queued, processing, waiting, done or dead files (repeatable)'))
    .option('--unique', 'One URL for each distinct file')
    .action(list);
}
