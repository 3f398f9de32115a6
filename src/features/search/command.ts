import type { Command } from 'commander';
import { invalidUsage } from '../../core/errors.ts';
import { canHighlight, highlighted } from '../../feature-support/commands/highlight.ts';
import { withStore } from '../../feature-support/commands/open.ts';
import { listOption, reportCommand, type StoreFlags, valueOption } from '../../feature-support/commands/options.ts';
import { printJson, tell, write } from '../../feature-support/commands/output.ts';
import type { SearchOptions, SearchResult } from './types.ts';

function textOf({ url, title, snippet, marks }: SearchResult): string {
  const lines = [highlighted(title ?? '', marks?.title), highlighted(url), highlighted(snippet, marks?.snippet)];
  return `${lines.filter(Boolean).join('\n  ')}\n`;
}

/** A query may start with a dash. But what looks like a flag beside a query is a mistyped one, unless it follows `--`. */
function refuseUnknownFlags(words: readonly string[]): void {
  const flag = words.find((word) => /^--[a-z][\w-]*(=\S*)?$/.test(word));
  if (flag === undefined || words.length === 1 || process.argv.includes('--')) return;
  throw invalidUsage(`search has no flag ${flag.split('=')[0]}. To search for it, put the whole query in quotes.`);
}

async function search(words: string[], flags: StoreFlags & SearchOptions): Promise<void> {
  refuseUnknownFlags(words);
  const marks = !flags.json && canHighlight();
  const results = await withStore(flags, (crawl) => crawl.search(words.join(' '), { ...flags, marks }));
  if (flags.json) for (const result of results) await printJson(result);
  else if (results.length === 0) tell('Nothing matches.');
  else await write(results.map(textOf).join('\n'));
}

export function register(program: Command): void {
  reportCommand(program, 'search', 'Find pages by their words; with --json, one result a line')
    .argument('<QUERY...>', 'Words that must all be there; double quotes make a phrase')
    .addOption(listOption('--host <HOST>', 'Only this host (repeatable)'))
    .addOption(valueOption('--in <pages|media>', 'Search pages, or media files by their tags (default: pages)'))
    .addOption(valueOption('--limit <N>', 'How many results to give (default: 10)'))
    .addOption(valueOption('--offset <N>', 'How many results to skip'))
    .allowUnknownOption()
    .action(search);
}
