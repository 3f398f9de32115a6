import { startCycleJob } from '../cycling/job.ts';
import { startMediaJob } from '../media/job.ts';
import { startIndexJob } from '../searching/job.ts';
import { startTelemetryJob } from '../telemetry/job.ts';
import type { StartSideJob } from './side-job.ts';

export const SIDE_JOBS: readonly StartSideJob[] = [startCycleJob, startMediaJob, startIndexJob, startTelemetryJob];
