import type { Contributions } from '../../feature-support/context.ts';

/** A worker with every role indexes if `--index` is set. One that was given the role by name always does. */
export const startJob: Required<Contributions>['job'] = async (context, run) => {
  const { index, role } = await context.settings();
  if (!(role.length === 0 ? index : role.includes('index'))) return null;
  const { keepIndexCurrent } = await import('./indexing.ts');
  return { run: () => keepIndexCurrent(context, run) };
};
