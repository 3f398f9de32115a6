import type { StartSideJob } from './side-job.ts';

// biome-ignore format: one job a line
export const SIDE_JOBS: readonly StartSideJob[] = [
];
