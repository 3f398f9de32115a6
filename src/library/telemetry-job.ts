import type { StartSideJob } from './side-job.ts';

export const startTelemetryJob: StartSideJob = async () => null;
