import { z } from '@hono/zod-openapi';
import { OUTCOMES, type Outcome as OutcomeName } from '../../core/record.ts';

export const maybeText = z.string().nullable();
export const maybeInt = z.int().nullable();
export const moment = z.iso.datetime();
export const Outcome = z.enum(OUTCOMES);
export const ruleDetail = maybeText.describe('The rule that decided, in words');

export const counts = {
  known: z.int(),
  withContent: z.int(),
  outcomes: z.object(Object.fromEntries(OUTCOMES.map((name) => [name, z.int()])) as Record<OutcomeName, z.ZodInt>),
  reasons: z.record(z.string(), z.record(z.string(), z.int())).describe('URLs by outcome, then by reason'),
};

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

export const PageRecord = z
  .object({
    url: z.string(),
    host: z.string(),
    depth: z.int(),
    foundOn: maybeText,
    seed: z.boolean(),
    cycle: maybeText,
    outcome: Outcome,
    reason: maybeText,
    status: maybeInt,
    attempts: z.int(),
    fetchedAt: moment.nullable(),
    redirectTo: maybeText,
    finalUrl: maybeText.describe('Where its redirects end'),
    hasContent: z.boolean(),
    changedAt: moment.nullable(),
    contentType: maybeText,
    charset: maybeText,
    size: maybeInt,
    title: maybeText,
    description: maybeText,
    language: maybeText,
    canonical: maybeText,
    contentHash: maybeText.describe('SHA-256 of the decoded body, in hex'),
    duplicateOf: maybeText,
    data: z.unknown().describe('What the extract hook returned'),
  })
  .openapi('Record');

const Attempt = z
  .object({
    url: z.string(),
    cycle: maybeText,
    worker: z.string(),
    startedAt: moment.nullable(),
    durationMs: z.number(),
    sent: z.boolean().describe('False when nothing reached the site'),
    status: maybeInt,
    error: maybeText,
    bytes: z.int(),
  })
  .openapi('Attempt');

export const Explanation = z
  .object({
    url: z.string(),
    outcome: Outcome.nullable().describe('Null for a URL that the store does not know'),
    reason: maybeText,
    detail: ruleDetail,
    depth: maybeInt,
    foundOn: maybeText,
    path: z.array(z.string()).describe('The pages that led here, from the seed on'),
    redirects: z.array(z.string()),
    attempts: z.array(Attempt),
    robotsAttempts: z.array(Attempt),
    robotsTruncated: z.literal(true).optional(),
    host: z
      .object({
        name: z.string(),
        delayMs: z.int(),
        deferred: maybeText,
        detail: maybeText,
        retryAt: moment.nullable(),
      })
      .nullable(),
    record: z.union([PageRecord, z.null()]),
  })
  .openapi('Explanation');
