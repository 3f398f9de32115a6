import type { Command } from 'commander';
import { invalidUsage } from '../../core/errors.ts';
import { counted, number } from '../../feature-support/commands/format.ts';
import { withStore } from '../../feature-support/commands/open.ts';
import { listOption, reportCommand, type StoreFlags, valueOption } from '../../feature-support/commands/options.ts';
import { printJson, tell, textOutput } from '../../feature-support/commands/output.ts';
import { stopSignal } from '../../feature-support/commands/signals.ts';
import type { Contributions } from '../../feature-support/context.ts';
import { formatsOf, namesOf } from './formats.ts';
import type { Exporter, ExportOptions, ExportSummary } from './types.ts';

type Flags = StoreFlags & Omit<ExportOptions, 'out'> & { out?: string };

function summaryLine({ format, records, files, markdown, mirror }: ExportSummary): string {
  const where = files.length > 3 ? `${files.length} files, from ${files[0]} on` : files.join(', ');
  const counts = markdown ?? mirror;
  if (!counts) return `Wrote ${counted(records, format === 'chunks' ? 'chunk' : 'record')} to ${where}`;
  const { written, unchanged, pruned } = counts;
  return `${counted(records, mirror ? 'file' : 'page')} in ${where}: ${number(written)} written, ${number(unchanged)} unchanged, ${number(pruned)} pruned`;
}

async function runCommand(flags: Flags, formats: readonly Exporter[]): Promise<void> {
  const path = flags.out === '-' ? undefined : flags.out;
  const isBinary = formats.find(({ name }) => name === flags.format?.toLowerCase())?.output === 'binary';
  if (path === undefined && process.stdout.isTTY && isBinary) {
    throw invalidUsage(`--format ${flags.format} is not for a terminal. Name a file with --out.`);
  }
  // An interrupted export to a file must remove what it has half written.
  const output = path === undefined ? { out: textOutput() } : { out: path, signal: stopSignal() };
  const summary = await withStore(flags, (crawl) => crawl.export({ ...flags, ...output }));
  if (path === undefined || summary.cutShort) return;
  if (flags.json) await printJson(summary);
  else tell(summaryLine(summary));
}

export function register(program: Command, features: readonly Contributions[]): void {
  const formats = formatsOf(features);
  const folders = formats.filter(({ output }) => output === 'folder');
  reportCommand(program, 'export', 'Write out records, as JSON Lines on standard output by default')
    .addOption(valueOption('--format <FORMAT>', `${namesOf(formats)} (default: by the extension of --out, or jsonl)`))
    .addOption(valueOption('--out <PATH|s3://…>', `Write to this file, or to this folder (${namesOf(folders)})`))
    .addOption(valueOption('--split-size <SIZE>', 'Write numbered files of at most this size'))
    .option('--all', 'Every known URL, not only pages that have content')
    .option('--unique', 'Leave out duplicates and near-duplicates')
    .addOption(listOption('--host <HOST>', 'Only this host (repeatable)'))
    .addOption(listOption('--include <PATTERN>', 'Only URLs that match, such as /docs/* (repeatable)'))
    .addOption(listOption('--exclude <PATTERN>', 'No URLs that match (repeatable)'))
    .addOption(listOption('--outcome <OUTCOME>', 'Only URLs with this outcome, with or without content (repeatable)'))
    .addOption(valueOption('--since <DATE>', 'Only URLs fetched since this date, time, or age such as 7d'))
    .addOption(valueOption('--until <DATE>', 'Only URLs fetched up to this date, time or age'))
    .addOption(valueOption('--cycle <LABEL>', 'Records as they stood in this cycle'))
    .addOption(valueOption('--purpose <PURPOSE>', 'Leave out pages whose site refuses search, ai-input or ai-train'))
    .addOption(listOption('--with <EXTRAS>', 'Add any of text,html,markdown,links,headers,jsonld,author,publishedAt'))
    .addOption(listOption('--field <NAME=SELECTOR[@ATTRIBUTE]>', 'Add the first match of a CSS selector (repeatable)'))
    .addOption(valueOption('--each <SELECTOR>', 'Write a record for each match, with fields read inside it'))
    .addOption(listOption('--columns <NAMES>', 'Write only these columns, in this order, such as url,title'))
    .addOption(valueOption('--content <SELECTOR>', 'The main content, for Markdown'))
    .addOption(listOption('--omit <SELECTOR>', 'Leave these elements out of Markdown (repeatable)'))
    .option('--no-link-targets', 'Write links and images in Markdown as their text alone')
    .addOption(valueOption('--chunk-size <N>', 'With --format chunks, the most characters in one (default: 2000)'))
    .option('--prune', 'With --format markdown or mirror, remove the files of pages that are gone')
    .action((flags: Flags) => runCommand(flags, formats));
}
