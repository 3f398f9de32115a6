import { messageOf } from '../../core/errors.ts';
import type { Hooks, Link } from '../../core/hooks.ts';
import { storableText } from '../../core/text.ts';
import type { Rejection } from '../../policy/candidate.ts';
import { hookFactor } from '../../policy/priority.ts';
import { skip } from './crawl-rules.ts';

export function hookFailure(hook: keyof Hooks, error: unknown): Rejection {
  const detail = storableText(`the ${hook} hook failed: ${messageOf(error)}`, 500);
  return { outcome: 'failed', reason: 'hook', detail };
}

function refusePromise(value: unknown): void {
  if (!(value instanceof Promise)) return;
  value.catch(() => {});
  throw new Error('it must not be async');
}

/** Asks the hooks about a link. The result is a rejection, or a factor for its priority. */
export function askHooks(hooks: Hooks, { url, foundOn, depth }: Link): Rejection | number {
  let hook: keyof Hooks = 'filter';
  try {
    const wanted = hooks.filter ? hooks.filter({ url, foundOn, depth }) : true;
    refusePromise(wanted);
    if (!wanted) return skip('filter', 'the filter hook refused it');
    hook = 'prioritize';
    const priority = hooks.prioritize?.({ url, foundOn, depth }) ?? 1;
    refusePromise(priority);
    if (typeof priority !== 'number' || Number.isNaN(priority)) throw new Error('it must return a number');
    return hookFactor(priority);
  } catch (error) {
    return hookFailure(hook, error);
  }
}
