import type { Command } from 'commander';
import { listOption, valueOption } from './options.ts';

/** The flags of `PageMarkdownOptions`. */
export const withMarkdownOptions = (command: Command): Command =>
  command
    .addOption(valueOption('--content <SELECTOR>', 'The element that holds the main content, for Markdown'))
    .addOption(listOption('--omit <SELECTOR>', 'Leave these elements out of Markdown (repeatable)'))
    .option('--no-link-targets', 'Write links and images in Markdown as their text alone');
