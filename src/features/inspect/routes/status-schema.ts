import { z } from '@hono/zod-openapi';
import { OUTCOMES, type Outcome } from '../../../core/record.ts';
import { maybeText, moment } from '../../../feature-support/routes/records.ts';

const counts = {
  known: z.int(),
  withContent: z.int(),
  outcomes: z.object(Object.fromEntries(OUTCOMES.map((name) => [name, z.int()])) as Record<Outcome, z.ZodInt>),
  reasons: z.record(z.string(), z.record(z.string(), z.int())).describe('URLs by outcome, then by reason'),
};

export const Worker = z
  .object({
    id: z.string(),
    name: z.string().describe("Its machine's name"),
    pid: z.int(),
    startedAt: moment.nullable(),
    hosts: z.int(),
    holding: z.array(z.string()).describe('The first ten hosts that it holds'),
    fetched: z.int(),
    rate: z.number().describe('Requests a second'),
  })
  .openapi('Worker');

export const Cycle = z
  .object({
    label: z.string(),
    status: z.enum(['queued', 'running', 'completed', 'failed']),
    reason: maybeText,
    createdAt: moment.nullable(),
    startedAt: moment.nullable(),
    endedAt: moment.nullable(),
    deadlineAt: moment.nullable(),
    ...counts,
  })
  .openapi('Cycle');

export const Status = z
  .object({
    store: z.string(),
    cycle: maybeText.describe("The cycle that the counts are of, or null for every URL's latest outcome"),
    paused: z.boolean(),
    ...counts,
    rate: z.number().describe('Requests a second, over all workers'),
    overdue: z.int().describe('URLs whose revisit is due'),
    hosts: z.object({ active: z.int(), waiting: z.int(), deferred: z.int() }),
    deferredHosts: z.array(
      z.object({ host: z.string(), reason: z.string(), detail: maybeText, retryAt: moment.nullable() }),
    ),
    workers: z.array(Worker),
    cycles: z.array(Cycle),
    media: z.object({ queued: z.int(), processing: z.int(), waiting: z.int(), dead: z.int(), lagSeconds: z.number() }),
    trapsCut: z.int(),
    traps: z.array(z.object({ host: z.string(), pattern: z.string(), cutAt: moment.nullable() })),
    shells: z.array(z.object({ host: z.string(), pages: z.int(), fetched: z.int() })),
    unrecorded: z.array(z.object({ host: z.string(), links: z.int() })),
  })
  .openapi('Status');

export const Host = z
  .object({
    host: z.string(),
    state: z.enum(['fetching', 'delay', 'retry', 'ready', 'deferred', 'paused', 'blocked', 'idle']),
    why: z.string().describe('Why it is in that state, in words'),
    worker: maybeText,
    queued: z.int().describe('Counted up to 1,000'),
    fetched: z.int().describe('In the latest cycle'),
    delayMs: z.int(),
    nextAt: moment.nullable().describe('The earliest time of its next request'),
  })
  .openapi('Host');

export const Sample = z.object({
  at: moment,
  rate: z.number().describe('URLs finished a second'),
  queued: z.int(),
  done: z.int(),
  errors: z.int(),
  skipped: z.int(),
});
