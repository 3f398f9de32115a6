import { FEATURES } from '../app/crawl.ts';
import type { Feature } from '../feature-support/feature.ts';

type Commands = Required<Feature>['commands'];

/** The order of the help. A command that is not named here comes last. */
const HELP_ORDER =
  `crawl get seed work recrawl reextract schedule settings status export why show history diff feed search
  links media dead block unblock host pause resume audit serve mcp verify archive backup copy demo`.split(/\s+/);

const positionOf = (name: string): number => HELP_ORDER.indexOf(name) + 1 || HELP_ORDER.length + 1;
const SERVERS: Commands = { serve: () => import('./serve.ts'), mcp: () => import('./mcp.ts') };
const all: Commands = Object.assign({}, SERVERS, ...FEATURES.map(({ commands }) => commands));

/** Only the command that was named is loaded. */
export const COMMANDS: Commands = Object.fromEntries(
  Object.entries(all).sort(([a], [b]) => positionOf(a) - positionOf(b)),
);
