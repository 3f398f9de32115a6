import type { PageContent } from './page-content.ts';
import type { Purpose } from './purposes.ts';

export const OUTCOMES = [
  'queued',
  'deferred',
  'stored',
  'unchanged',
  'duplicate',
  'near-duplicate',
  'redirect',
  'skipped',
  'failed',
  'dead',
  'gone',
] as const;

export type Outcome = (typeof OUTCOMES)[number];

export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

/** One request that a page made while it was rendered. */
export interface LoadNote {
  url: string;
  /** Left out for GET. */
  method?: string;
  status?: number;
  /** Why it got no reply. */
  refused?: string;
  detail?: string;
  /** Whether the reply had been fetched for another page. */
  cached?: boolean;
}

/** All that a store knows of one URL. Times are ISO 8601, in UTC. */
export interface CrawlRecord {
  url: string;
  host: string;
  depth: number;
  foundOn: string | null;
  seed: boolean;
  /** The label of the cycle of its latest visit. */
  cycle: string | null;
  outcome: Outcome;
  reason: string | null;
  status: number | null;
  attempts: number;
  fetchedAt: string | null;
  redirectTo: string | null;
  /** Where the redirects end. */
  finalUrl: string | null;
  hasContent: boolean;
  changedAt: string | null;
  contentType: string | null;
  charset: string | null;
  size: number | null;
  title: string | null;
  description: string | null;
  language: string | null;
  canonical: string | null;
  /** SHA-256 of the decoded body, in hex. */
  contentHash: string | null;
  duplicateOf: string | null;
  /** What the `extract` hook returned. */
  data: Json;
  /** Whether its content came from the browser. */
  rendered: boolean;
  /** What its site refuses to have it used for. */
  optOuts: Purpose[];
}

/** A record with access to its body. Its methods, and `headers`, reject when it has no content. */
export interface Page extends CrawlRecord, PageContent {
  /** Those that came with the body, by their names in lower case. They are stored with it, so await them. */
  readonly headers: Promise<Record<string, string>>;
}
