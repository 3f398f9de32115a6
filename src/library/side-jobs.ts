import { startCycleJob } from './cycle-job.ts';
import { startIndexJob } from './index-job.ts';
import { startMediaJob } from './media-job.ts';
import type { StartSideJob } from './side-job.ts';
import { startTelemetryJob } from './telemetry-job.ts';

export const SIDE_JOBS: readonly StartSideJob[] = [startCycleJob, startMediaJob, startIndexJob, startTelemetryJob];
