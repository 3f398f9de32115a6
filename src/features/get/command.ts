import type { Command, Option } from 'commander';
import { invalidUsage } from '../../core/errors.ts';
import { hostCacheFolder } from '../../core/host-cache.ts';
import { type PageMarkdownOptions, shapesMarkdown } from '../../core/page-content.ts';
import type { SettingName } from '../../core/settings/settings.ts';
import { resolveConfig } from '../../feature-support/commands/config.ts';
import { EXIT } from '../../feature-support/commands/failure.ts';
import { withMarkdownOptions } from '../../feature-support/commands/markdown-options.ts';
import { withCrawl } from '../../feature-support/commands/open.ts';
import { type StoreFlags, settingOptions, storeCommand, valueOption } from '../../feature-support/commands/options.ts';
import { inertText, log, printJson, tellNotice, write } from '../../feature-support/commands/output.ts';
import { stopSignal } from '../../feature-support/commands/signals.ts';
import { checkSelector } from '../../parse/dom/select.ts';
import { seedLineOf } from '../crawl/index.ts';
import type { GotPage } from './types.ts';

const FORMATS = ['markdown', 'text', 'html', 'json'] as const;
type Format = (typeof FORMATS)[number];
type Flags = StoreFlags & PageMarkdownOptions & { format?: string; render?: string | true; header?: string[] };

// biome-ignore format: a list
const SETTINGS: readonly SettingName[] = [
  'delay', 'maxWait', 'contact', 'allowNet', 'blocklist', 'timeout', 'maxSize', 'maxRedirects', 'retries', 'retryDelay',
  'header', 'http', 'proxy', 'proxyFromEnv', 'caFile',
  'redis', 'render', 'renderTimeout', 'renderWait', 'renderClick', 'browser', 'purpose',
];

/** For the settings that mean something a little different here. */
const OWN_OPTIONS: Partial<Record<SettingName, (usual: Option) => Option>> = {
  render: () => valueOption('--render [MODE]', 'Run the page in a browser: always, as without MODE; auto; or off'),
  retries: ({ flags }) =>
    valueOption(flags, 'Further attempts after a time-out, a reset, 408, 429 or 5xx (default: 0)'),
  maxWait: ({ flags }) => valueOption(flags, "Give up if the host's turn is further away than this (default: 5m)"),
  header: (usual) => Object.assign(usual, { description: "Send this header to the URLs' own sites (repeatable)" }),
};

function formatOf({ format, json }: Flags): Format {
  const named = FORMATS.find((each) => each === (format ?? (json ? 'json' : 'markdown')).toLowerCase());
  if (!named) throw invalidUsage(`--format takes ${FORMATS.join(', ')}, not ${JSON.stringify(format)}.`);
  if (json && named !== 'json') throw invalidUsage(`--json contradicts --format ${named}. Give one of them.`);
  return named;
}

/** The other URLs are still fetched. */
function fail(code: string, msg: string): void {
  log({ level: 'error', code, msg }, `treadlight: ${msg}`);
  process.exitCode ||= EXIT.failure;
}

async function print(page: GotPage, format: Format, flags: Flags, isOneOfMany: boolean): Promise<void> {
  const { hasContent, url } = page;
  if (format === 'json') {
    const [markdown, links] = hasContent ? [await page.markdown(flags), await page.links()] : [null, null];
    const byline = hasContent ? await page.byline() : { author: null, publishedAt: null };
    return printJson({ ...page, ...byline, markdown, links });
  }
  if (!hasContent) return;
  if (format === 'html' && page.charset === null) {
    return fail(
      'content-type',
      `${url} is ${page.contentType}, which has no source to print. Use --format markdown or text.`,
    );
  }
  const text = await (format === 'markdown' ? page.markdown(flags) : page[format]());
  const heading = format === 'text' ? `==> ${url} <==` : `<!-- ${url} -->`;
  const whole = isOneOfMany ? `${heading}\n\n${text.trimEnd()}\n\n` : text.replace(/(?<=[^\n])$/, '\n');
  await write(process.stdout.isTTY ? inertText(whole) : whole);
}

function tellOfTrouble({ url, hasContent, reason, detail, needsScript }: GotPage): void {
  if (reason === null && needsScript)
    tellNotice({ level: 'warning', code: 'needs-script', message: `${url} needs JavaScript. Add --render.` });
  if (reason === null) return;
  const msg = `${url} ${hasContent ? 'may be incomplete' : 'has no content'} (${reason}): ${detail}.`;
  if (hasContent) tellNotice({ level: 'warning', code: reason, message: msg });
  else fail(reason, msg);
}

async function get(given: string[], flags: Flags, command: Command): Promise<void> {
  // In "--render URL", the URL is read as the flag's value.
  const swallowed = typeof flags.render === 'string' && /[.:/]/.test(flags.render) ? [flags.render] : [];
  const typedOrder = command.parent?.args ?? [];
  const urls = swallowed.length > 0 ? typedOrder.filter((word) => [...given, ...swallowed].includes(word)) : given;
  if (urls.length === 0) throw invalidUsage('Give a URL, such as: get https://example.com/');
  for (const url of urls) seedLineOf(url);
  const format = formatOf(flags);
  for (const selector of [flags.content ?? [], flags.omit ?? []].flat()) checkSelector(selector);
  if ((format === 'text' || format === 'html') && shapesMarkdown(flags)) {
    throw invalidUsage('--content, --omit and --no-link-targets shape Markdown. Use --format markdown or json.');
  }
  const render = flags.render === true || swallowed.length > 0 ? 'always' : flags.render;
  const config = await resolveConfig({ ...flags, render } as Flags, SETTINGS);
  // The flag replaces a store's own headers, so only what was typed for these URLs is sent.
  const options = { signal: stopSignal(), ...(flags.header && { sendHeaders: true }) };
  const place = { ...config, store: config.store ?? hostCacheFolder() };
  await withCrawl(place, { create: config.store === undefined }, async (crawl) => {
    for (const url of urls) {
      const page = await crawl.get(url, options);
      await print(page, format, flags, urls.length > 1);
      tellOfTrouble(page);
      if (page.hasContent && flags.content && !(await page.select(flags.content))) {
        const message = `--content matches nothing on ${page.url}, so the usual choice was made.`;
        tellNotice({ level: 'warning', code: 'selector-unmatched', message });
      }
    }
  });
}

export function register(program: Command): void {
  const storeHelp = "Keep to this crawl's delays, blocks and pause (default: a cache for this user)";
  const command = storeCommand(program, 'get', 'Fetch just these pages, and print them as Markdown', storeHelp)
    .argument('[URL...]')
    .addOption(valueOption(`--format <${FORMATS.join('|')}>`, 'How to print each page (default: markdown)'));
  withMarkdownOptions(command).action(get);
  for (const name of SETTINGS) {
    for (const usual of settingOptions(name)) command.addOption(OWN_OPTIONS[name]?.(usual) ?? usual);
  }
}
