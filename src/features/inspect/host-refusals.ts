// Which rules keep a host's URLs from being fetched. A host can have millions, so only a sample of them is read.
import { type CrawlRules, describeDisallowed } from '../../engine/rules/crawl-rules.ts';
import { readOperatorRules } from '../../store/control/control.ts';
import type { BulkStatement, Sql } from '../../store/database.ts';
import { readRobots } from '../../store/frontier/robots.ts';
import { urlSql } from '../../store/short-urls.ts';
import { describeBlock, hostnameIn } from '../../url/blocks.ts';
import { hostOf } from '../../url/host.ts';
import { type ParsedUrl, parseUrl } from '../../url/parse-url.ts';

export interface SampledUrl {
  target: ParsedUrl;
  outcome: string;
  reason: string | null;
  detail: string | null;
  fetchedAt: number | null;
}

export interface HostBlocks {
  /** The blocks that refuse some or all of its URLs, in words. */
  blocks: string[];
  /** They refuse any URL that it could have. */
  coverHost: boolean;
  /** They refuse every sampled URL. */
  coverSample: boolean;
}

const SAMPLE_SIZE = 50;
/** A path that only a rule for a whole site matches. */
const ANY_PATH = '/q7/z.9';
/** Such a URL was never one of the site's own. */
const GUESSES = ['no-https', 'no-sitemap'];

// Keys are hashes, so the first few are a fair sample.
const SAMPLE: BulkStatement<{ host: string }> = {
  columns: { host: 'text' },
  sql: `SELECT sample.* FROM rows r, LATERAL (
          SELECT u.host, ${urlSql('u')} AS url, u.outcome, u.reason, u.detail, u.fetched_at AS "fetchedAt"
          FROM urls u WHERE u.host = r.host ORDER BY u.key LIMIT ${SAMPLE_SIZE}) sample`,
};

export async function sampleUrls(sql: Sql, hosts: readonly string[]): Promise<Map<string, SampledUrl[]>> {
  type Row = Omit<SampledUrl, 'target'> & { host: string; url: string };
  const samples = new Map<string, SampledUrl[]>(hosts.map((host) => [host, []]));
  const rows = await sql.bulk<{ host: string }, Row>(
    SAMPLE,
    hosts.map((host) => ({ host })),
  );
  for (const { host, url, ...rest } of rows) {
    const target = parseUrl(url);
    if (target && !GUESSES.includes(rest.reason ?? '')) samples.get(host)?.push({ target, ...rest });
  }
  return samples;
}

const parsed = (...urls: string[]): ParsedUrl[] => urls.flatMap((url) => parseUrl(url) ?? []);

/** A block of an address range is met only when a worker resolves the name, and the URL's detail starts with the address. */
function blockOf(rules: CrawlRules, { target, reason, detail }: SampledUrl): string | undefined {
  const range = reason === 'blocked' ? rules.blockedAddress(detail?.split(' ')[0] ?? '') : null;
  return rules.blocked(target)?.detail ?? (range === null ? undefined : `block ${range}`);
}

export async function blocksReader(
  sql: Sql,
  rules: CrawlRules,
): Promise<(host: string, sample: readonly SampledUrl[]) => HostBlocks> {
  const naming = new Map<string, string[]>();
  for (const block of (await readOperatorRules(sql)).blocks) {
    const hostname = hostnameIn(block.pattern);
    const host = hostname && hostOf(hostname, rules.settings.politeBy);
    if (host) naming.set(host, [...(naming.get(host) ?? []), describeBlock(block)]);
  }
  const blocksOn = (...urls: string[]): (string | undefined)[] =>
    parsed(...urls).map((target) => rules.blocked(target)?.detail);
  return (host, sample) => {
    const onHost = blocksOn(`http://${host}/`, `https://${host}:1${ANY_PATH}`);
    if (onHost[0] && onHost[1]) return { blocks: [onHost[0]], coverHost: true, coverSample: true };
    const onSample = sample.map((url) => blockOf(rules, url));
    const onFrontPages = blocksOn(...new Set(sample.map(({ target }) => `${target.origin}/`)));
    const all = [...onSample, ...onFrontPages, ...(naming.get(host) ?? [])].filter((block) => block !== undefined);
    return { blocks: [...new Set(all)], coverHost: false, coverSample: sample.length > 0 && onSample.every(Boolean) };
  };
}

/** The line of robots.txt that forbids the whole of the sample's first origin, if one does. */
async function lineForbiddingAll(sql: Sql, [first]: readonly SampledUrl[]): Promise<string | null> {
  const robots = first && (await readRobots(sql, first.target.origin));
  if (!robots) return null;
  const lines = parsed(`${robots.origin}/`, robots.origin + ANY_PATH).map((url) =>
    describeDisallowed(robots.rules, url),
  );
  return lines.every(Boolean) ? (lines[0] ?? null) : null;
}

/** Why a host has nothing queued, if a rule is the cause. `fetched` counts its pages in the latest cycle. */
export async function whyIdle(
  sql: Sql,
  { settings }: CrawlRules,
  fetched: number,
  sample: readonly SampledUrl[],
): Promise<string | null> {
  if (fetched >= settings.maxPagesPerHost) return `Its budget of ${settings.maxPagesPerHost} pages is used up`;
  const skipped = sample.filter(({ outcome, reason }) => outcome === 'skipped' && reason !== 'blocked');
  const limit = skipped.find(({ reason }) => reason === 'address' || reason === 'budget');
  if (limit) return limit.detail;
  if (fetched > 0) return null;
  const line = await lineForbiddingAll(sql, sample);
  if (line !== null) return `Its robots.txt forbids every page (${line})`;
  const detail = skipped.length === sample.length && skipped[0]?.detail;
  return detail ? `Its URLs are skipped (${detail})` : null;
}
