import type { StartSideJob } from './side-job.ts';

export const startCycleJob: StartSideJob = async () => null;
