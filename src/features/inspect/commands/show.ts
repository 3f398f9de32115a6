import { type Command, Option } from 'commander';
import { invalidUsage, TreadlightError } from '../../../core/errors.ts';
import { type PageMarkdownOptions, shapesMarkdown } from '../../../core/page-content.ts';
import type { Page } from '../../../core/record.ts';
import { outcomePhrase } from '../../../feature-support/commands/format.ts';
import { withMarkdownOptions } from '../../../feature-support/commands/markdown-options.ts';
import { shellLine } from '../../../feature-support/commands/next-steps.ts';
import { withStore } from '../../../feature-support/commands/open.ts';
import { reportCommand, type StoreFlags, valueOption } from '../../../feature-support/commands/options.ts';
import { inertText, printJson, tell, write } from '../../../feature-support/commands/output.ts';
import type { Crawl } from '../../../feature-support/crawl.ts';

type Flags = StoreFlags & PageMarkdownOptions & { text?: boolean; markdown?: boolean; at?: string };

/** The URL's page, or the one where its redirects end. */
async function storedPage(crawl: Crawl, url: string, flags: Flags): Promise<Page> {
  if (flags.at !== undefined) return crawl.pageAt(url, flags.at);
  const page = await crawl.page(url);
  if (page?.hasContent) return page;
  const end = page?.redirectTo && page.finalUrl ? await crawl.page(page.finalUrl) : null;
  if (end?.hasContent) {
    tell(`${url} redirects to ${end.url}`);
    return end;
  }
  const cause = page ? `has no stored body: its outcome is ${outcomePhrase(page)}` : 'is not in the store';
  throw new TreadlightError(
    'not-found',
    `${url} ${cause}. See: ${shellLine([page?.outcome === 'gone' ? 'history' : 'why', url], flags)}`,
  );
}

async function printPage(page: Page, flags: Flags): Promise<void> {
  const form = flags.markdown ? 'markdown' : flags.text ? 'text' : 'html';
  const read = (): Promise<string> => (form === 'markdown' ? page.markdown(flags) : page[form]());
  const isText = page.charset !== null;
  if (flags.json) return printJson({ ...page, [form]: isText || form !== 'html' ? await read() : null });
  if (!process.stdout.isTTY) {
    return write(form === 'html' ? await page.body() : `${await read()}${flags.text ? '\n' : ''}`);
  }
  const text = isText || form !== 'html' ? await read() : '';
  if (!isText && text === '') {
    throw invalidUsage(`The body is ${page.contentType}, not text. Send it to a file with > FILE.`);
  }
  return write(`${inertText(text).trimEnd()}\n`);
}

async function show(url: string, flags: Flags): Promise<void> {
  if (!flags.markdown && shapesMarkdown(flags))
    throw invalidUsage('--content, --omit and --no-link-targets need --markdown.');
  await withStore(flags, async (crawl) => printPage(await storedPage(crawl, url, flags), flags));
}

export function register(program: Command): void {
  const command = reportCommand(program, 'show', "Print a URL's stored body")
    .argument('<URL>')
    .addOption(valueOption('--at <DATE|VERSION>', 'As it was at this date, time or age such as 7d, or in this version'))
    .option('--text', 'Print its visible text instead')
    .addOption(new Option('--markdown', 'Print its main content as Markdown instead').conflicts('text'));
  withMarkdownOptions(command).action(show);
}
