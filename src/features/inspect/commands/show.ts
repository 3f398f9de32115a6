import type { Command } from 'commander';
import { invalidUsage, TreadlightError } from '../../../core/errors.ts';
import type { Page } from '../../../core/record.ts';
import { outcomePhrase } from '../../../feature-support/commands/format.ts';
import { shellLine } from '../../../feature-support/commands/next-steps.ts';
import { withStore } from '../../../feature-support/commands/open.ts';
import { reportCommand, type StoreFlags, valueOption } from '../../../feature-support/commands/options.ts';
import { inertText, printJson, tell, write } from '../../../feature-support/commands/output.ts';
import type { Crawl } from '../../../feature-support/crawl.ts';

type Flags = StoreFlags & { text?: boolean; at?: string };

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
  const isText = page.charset !== null;
  if (flags.json && flags.text) return printJson({ ...page, text: await page.text() });
  if (flags.json) return printJson({ ...page, html: isText ? await page.html() : null });
  if (!process.stdout.isTTY) return write(flags.text ? `${await page.text()}\n` : await page.body());
  if (!isText) {
    throw invalidUsage(`The body is ${page.contentType}, not text. Send it to a file with > FILE.`);
  }
  return write(`${inertText(await (flags.text ? page.text() : page.html())).trimEnd()}\n`);
}

export function register(program: Command): void {
  reportCommand(program, 'show', "Print a URL's stored body")
    .argument('<URL>')
    .addOption(valueOption('--at <DATE|VERSION>', 'As it was at this date, time or age such as 7d, or in this version'))
    .option('--text', 'Print its visible text instead')
    .action((url: string, flags: Flags) =>
      withStore(flags, async (crawl) => printPage(await storedPage(crawl, url, flags), flags)),
    );
}
