import { STATUS_CODES } from 'node:http';
import { z } from '@hono/zod-openapi';
import { HTTPException } from 'hono/http-exception';
import { LimitError } from '../../core/child-process/bounded-process.ts';
import { type ErrorCode, TreadlightError } from '../../core/errors.ts';
import { maskPasswords } from '../../core/settings/secrets.ts';

export const PROBLEM_TYPE = 'application/problem+json';

export const ProblemSchema = z
  .object({
    type: z.string(),
    title: z.string(),
    status: z.int(),
    code: z.string().describe('A stable name for the cause'),
    detail: z.string().describe('The cause and the remedy, in one line'),
    errors: z.array(z.object({ path: z.string(), message: z.string() })).optional(),
    until: z.iso.datetime().optional().describe('When the pause that a site asked for ends'),
  })
  .openapi('Problem');

interface ProblemExtras {
  headers?: Record<string, string>;
  errors?: z.infer<typeof ProblemSchema>['errors'];
  until?: string | undefined;
}

/** An error reply in the format of RFC 9457. */
export class Problem extends Error {
  readonly status: number;
  readonly code: string;
  readonly #extras: ProblemExtras;

  constructor(status: number, code: string, detail: string, extras: ProblemExtras = {}) {
    super(detail);
    this.status = status;
    this.code = code;
    this.#extras = extras;
  }

  toResponse(): Response {
    const { status, code } = this;
    const { headers, errors, until } = this.#extras;
    const detail = maskPasswords(this.message);
    const body = { type: 'about:blank', title: STATUS_CODES[status], status, code, detail, errors, until };
    return new Response(JSON.stringify(body), { status, headers: { 'content-type': PROBLEM_TYPE, ...headers } });
  }
}

const STATUSES: Partial<Record<ErrorCode, number>> = {
  // No request names a file, so the fault is in the crawl's settings.
  'invalid-file': 500,
  'not-found': 404,
  'missing-requirement': 409,
  'store-missing': 503,
  'store-unavailable': 503,
  closed: 503,
  'storage-full': 507,
};

const MAX_ISSUES = 20;

const UNITS: Record<string, string> = { string: ' characters', array: ' items' };

/** Zod's own words for a bound are its type names and operators. */
function inPlainWords(issue: z.core.$ZodIssue): string {
  if (issue.code !== 'too_small' && issue.code !== 'too_big') return issue.message;
  const unit = UNITS[issue.origin] ?? '';
  const verb = unit ? 'have' : 'be';
  if (issue.code === 'too_big') return `Must ${verb} at most ${issue.maximum.toLocaleString('en')}${unit}`;
  if (unit && issue.minimum === 1) return 'Must not be empty';
  return `Must ${verb} ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}${unit}`;
}

export function invalidRequest({ issues }: z.ZodError): Problem {
  const errors = issues
    .slice(0, MAX_ISSUES)
    .map((issue) => ({ path: issue.path.join('.'), message: inPlainWords(issue).slice(0, 200) }));
  const [first] = errors;
  const cause = first?.path ? `${first.path}: ${first.message}` : first?.message;
  return new Problem(400, 'invalid-request', `${cause}. /openapi.json describes what is accepted.`, { errors });
}

/** Null for an unexpected error, whose message is not for the client. */
export function problemOf(error: unknown): Problem | null {
  if (error instanceof Problem) return error;
  if (error instanceof HTTPException) return new Problem(error.status, 'invalid-request', `${error.message}.`);
  if (error instanceof LimitError) return new Problem(422, 'too-costly', error.message);
  if (!(error instanceof TreadlightError)) return null;
  const status = STATUSES[error.code] ?? (error.code.startsWith('invalid-') ? 400 : 500);
  return new Problem(status, error.code, error.message);
}
