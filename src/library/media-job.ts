import type { StartSideJob } from './side-job.ts';

export const startMediaJob: StartSideJob = async () => null;
