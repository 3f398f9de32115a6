import type { StartSideJob } from './side-job.ts';

export const startIndexJob: StartSideJob = async () => null;
