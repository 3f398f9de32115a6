import type { StartBackgroundJob } from '../../../feature-support/background-job.ts';
import { startCycleJob } from '../../cycles/job.ts';
import { startMediaJob } from '../../media/job.ts';
import { startIndexJob } from '../../search/job.ts';
import { startTelemetryJob } from '../../telemetry/job.ts';

export const SIDE_JOBS: readonly StartBackgroundJob[] = [
  startCycleJob,
  startMediaJob,
  startIndexJob,
  startTelemetryJob,
];
