export { seedSources } from './commands/seed.ts';
export { checkBeforeWork, workAndReport } from './commands/work-and-report.ts';
export { applyDeadline, isOver, prepareLatestCycle } from './enter-cycle.ts';
export { addSeeds } from './seeds/add-seeds.ts';
export { seedLineOf, withSeeds } from './seeds/seed-input.ts';
export { applySettings, checkSecrets, checkSettings, storeSettings } from './stored-settings.ts';

/** Lazy, so that the other exports do not load the engine. */
export const loadChild = () => import('./worker/child.ts');
