import { type Command, Option } from 'commander';
import { invalidUsage } from '../../core/errors.ts';
import { counted } from '../../feature-support/commands/format.ts';
import { withStore } from '../../feature-support/commands/open.ts';
import { listOption, reportCommand, type StoreFlags, valueOption } from '../../feature-support/commands/options.ts';
import { report } from '../../feature-support/commands/output.ts';
import { markDrained, stopSignal } from '../../feature-support/commands/signals.ts';
import type { Crawl } from '../../feature-support/crawl.ts';
import { FeedPrinter } from './feed-printer.ts';
import type { FeedOptions } from './types.ts';

type Flags = StoreFlags & FeedOptions & { to?: string; stream?: string; seek?: string };

function optionsOf(flags: Flags): FeedOptions {
  const { consumer, after, follow, purpose, field, chunkSize, content, omit, linkTargets } = flags;
  const extras = { with: flags.with, field, chunkSize, content, omit, linkTargets };
  return { consumer, after, follow, purpose, ...extras, signal: stopSignal() };
}

async function printFeed(crawl: Crawl, flags: Flags): Promise<void> {
  const printer = new FeedPrinter();
  try {
    for await (const change of crawl.feed({ ...optionsOf(flags), onCaughtUp: () => printer.settle() })) {
      await printer.print(change);
    }
  } finally {
    await printer.endLine();
  }
}

async function relay(crawl: Crawl, flags: Flags, to: string): Promise<void> {
  const summary = await crawl.relayFeed({ ...optionsOf(flags), to, stream: flags.stream });
  await report(flags, summary, ({ relayed, stream }) => [
    `Added ${counted(relayed, 'change')} to the stream ${stream}.`,
  ]);
}

async function seek(crawl: Crawl, flags: Flags, given: string): Promise<void> {
  const { consumer } = flags;
  if (consumer === undefined) throw invalidUsage('--seek moves a consumer. Add --consumer NAME.');
  const cursor = await crawl.seekFeed(consumer, given);
  await report(flags, { consumer, cursor }, () => [`${consumer} resumes after cursor ${cursor}.`]);
}

async function feed(crawl: Crawl, flags: Flags): Promise<void> {
  if (flags.stream !== undefined && flags.to === undefined) {
    throw invalidUsage('--stream names a Redis Stream. Add --to redis://HOST.');
  }
  if (flags.seek !== undefined) return seek(crawl, flags, flags.seek);
  await (flags.to === undefined ? printFeed(crawl, flags) : relay(crawl, flags, flags.to));
  if (flags.follow) markDrained();
}

export function register(program: Command): void {
  reportCommand(program, 'feed', 'Print the pages that were added, changed and removed, as JSON lines')
    .addOption(valueOption('--consumer <NAME>', 'Resume where this consumer stopped, and keep its place'))
    .addOption(new Option('--follow', 'Wait for more changes'))
    .addOption(
      listOption('--with <EXTRAS>', 'Add any of text,html,markdown,chunks,links,headers,jsonld,author,publishedAt'),
    )
    .addOption(listOption('--field <NAME=SELECTOR[@ATTRIBUTE]>', 'Add the first match of a CSS selector (repeatable)'))
    .addOption(valueOption('--content <SELECTOR>', 'The main content, for Markdown and chunks'))
    .addOption(listOption('--omit <SELECTOR>', 'Leave these elements out of Markdown and chunks (repeatable)'))
    .option('--no-link-targets', 'Write links and images in Markdown and chunks as their text alone')
    .addOption(valueOption('--chunk-size <N>', 'The most characters in a chunk (default: 2000)'))
    .addOption(valueOption('--purpose <PURPOSE>', 'Leave out pages whose site refuses search, ai-input or ai-train'))
    .addOption(valueOption('--after <CURSOR|latest>', 'Start after this cursor'))
    .addOption(
      valueOption('--seek <CURSOR|latest>', "Only set the consumer's place; 0 is the start").conflicts([
        'follow',
        'after',
        'to',
      ]),
    )
    .addOption(valueOption('--to <redis://…>', 'Relay the changes into a Redis Stream'))
    .addOption(valueOption('--stream <KEY>', 'The stream to relay into (default: treadlight:feed)'))
    .action((flags: Flags) => withStore(flags, (crawl) => feed(crawl, flags)));
}
