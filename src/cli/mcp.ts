import { Console } from 'node:console';
import type { Command } from 'commander';
import { readSettings } from '../core/settings/settings.ts';
import { resolveConfig } from '../feature-support/commands/config.ts';
import { withCrawl } from '../feature-support/commands/open.ts';
import { type StoreFlags, settingsCommand } from '../feature-support/commands/options.ts';
import { markDrained, stopSignal } from '../feature-support/commands/signals.ts';

async function mcp(flags: StoreFlags): Promise<void> {
  const signal = stopSignal();
  // Standard output carries the protocol, so what a hook prints must go elsewhere.
  globalThis.console = new Console(process.stderr);
  const [config, { serveMcp }] = await Promise.all([resolveConfig(flags), import('../mcp/server.ts')]);
  // With the store named, single pages wait their turn in it too, and not in the user's cache.
  const store = config.store ?? './crawl-data';
  const { purpose = null } = readSettings(config.settings);
  await withCrawl({ ...config, store }, { create: true }, (crawl) => serveMcp(crawl, purpose, signal));
  markDrained();
}

export function register(program: Command): void {
  settingsCommand(program, 'mcp', 'Serve tools for a language model on standard input and output').action(mcp);
}
