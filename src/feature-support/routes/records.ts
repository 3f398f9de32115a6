import { z } from '@hono/zod-openapi';
import { PURPOSES } from '../../core/purposes.ts';
import { OUTCOMES, type Outcome as OutcomeName } from '../../core/record.ts';
import { host, text, time, yesOrNo } from './input.ts';

export const maybeText = z.string().nullable();
export const maybeInt = z.int().nullable();
export const moment = z.iso.datetime();
export const Outcome = z.enum(OUTCOMES);
export const Purpose = z.enum(PURPOSES);
export const DelayCause = z
  .enum(['crawl', 'host', 'crawl-delay', 'back-off', 'slow-replies'])
  .describe(
    "The crawl's delay, the host's own, the site's Crawl-delay, or a wait after 429 or 503, or after slow replies",
  );
export const ruleDetail = maybeText.describe('The rule that decided, in words');

export const marks = z
  .array(z.object({ start: z.int(), end: z.int() }))
  .describe('Stretches of the text, in order. They count UTF-16 code units, and end before "end"');

/** The parameters that select records. */
export const recordFilter = {
  host: host.optional(),
  outcome: Outcome.optional(),
  all: yesOrNo.optional().describe('Every known URL, and not only pages that have content'),
  unique: yesOrNo.optional().describe('Leave out duplicates'),
  since: time.optional(),
  until: time.optional(),
  cycle: text(500).optional().describe('As they stood in this cycle'),
};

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
    rendered: z.boolean().describe('Whether its content came from the browser'),
    optOuts: z.array(Purpose).describe('What its site refuses to have it used for'),
    detail: maybeText.optional().describe('Only in a dead letter of media: what was wrong with the file'),
  })
  .openapi('Record');
