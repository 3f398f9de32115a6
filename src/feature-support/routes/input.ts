import { z } from '@hono/zod-openapi';
import { MAX_URL_LENGTH } from '../../core/limits.ts';
import { MAX_BATCH } from './limits.ts';

/** PostgreSQL takes no NUL in text. */
export const longText = z
  .string()
  .min(1)
  .refine((value) => !value.includes('\0'), 'Must not hold a NUL character');

export const text = (longest: number) => longText.max(longest);

export const url = text(MAX_URL_LENGTH).openapi({ example: 'https://example.com/' });
export const urls = z.array(url).min(1).max(MAX_BATCH);
export const host = text(300).openapi({ example: 'example.com' });
export const time = text(40).describe('A date, an ISO 8601 time, or an age such as 7d');
export const yesOrNo = z.enum(['true', 'false']).transform((value) => value === 'true');
export const version = z.coerce
  .number()
  .int()
  .min(1)
  .max(2 ** 31 - 1);

/** `PageMarkdownOptions`, in a query. */
export const markdownShape = {
  content: text(1000).optional().describe('For Markdown: a CSS selector for the main content'),
  omit: text(1000).optional().describe('For Markdown: a CSS selector for the elements to leave out'),
  linkTargets: yesOrNo.optional().describe('For Markdown: with false, links and images are only their text'),
};

export const limit = (usual: number, most = MAX_BATCH) => z.coerce.number().int().min(1).max(most).default(usual);

export const paging = {
  limit: limit(100),
  cursor: text(4 * MAX_URL_LENGTH)
    .optional()
    .describe('The "next" of the page before'),
};
