import type { Settings } from '../model/settings.ts';

export type RevisitSettings = Pick<Settings, 'revisit' | 'minRevisit' | 'maxRevisit'>;

export interface Observation {
  changed: boolean;
  /** Since the visit before. */
  elapsedMs: number;
}

export interface RevisitPlan {
  /** Kept with the URL, and given back at its next visit. */
  state: string | null;
  intervalMs: number;
}

/** `observation` is null on a first visit, and when a visit said nothing about change. */
export function planRevisit(
  state: string | null,
  observation: Observation | null,
  priority: number,
  settings: RevisitSettings,
): RevisitPlan {
  const bounded = (ms: number): number => Math.round(Math.min(settings.maxRevisit, Math.max(settings.minRevisit, ms)));
  const before = state === null ? settings.revisit : Number(state);
  const base = observation ? bounded(before * (observation.changed ? 0.6 : 1.4)) : before;
  return { state: observation ? String(base) : state, intervalMs: bounded(base / Math.sqrt(priority)) };
}
