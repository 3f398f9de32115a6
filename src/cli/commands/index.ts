import type { Command } from 'commander';

/** In the order of the help. Only the command that was named is loaded, and it loads the library when it runs. */
export const COMMANDS: Record<string, () => Promise<{ register(program: Command): void }>> = {
  crawl: () => import('./crawl.ts'),
  seed: () => import('./seed.ts'),
  work: () => import('./work.ts'),
  settings: () => import('./settings.ts'),
  status: () => import('./status.ts'),
  export: () => import('./export.ts'),
  why: () => import('./why.ts'),
  show: () => import('./show.ts'),
  dead: () => import('./dead.ts'),
  verify: () => import('./verify.ts'),
  backup: () => import('./backup.ts'),
  copy: () => import('./copy.ts'),
  demo: () => import('./demo.ts'),
};
