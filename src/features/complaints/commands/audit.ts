import type { Command } from 'commander';
import { formatDuration } from '../../../core/settings/setting-values.ts';
import { counted, number, section, table, time } from '../../../feature-support/commands/format.ts';
import { withStore } from '../../../feature-support/commands/open.ts';
import { reportCommand, type StoreFlags, valueOption } from '../../../feature-support/commands/options.ts';
import { inertText, print, report, write } from '../../../feature-support/commands/output.ts';
import type { Crawl } from '../../../feature-support/crawl.ts';
import type { AuditedRequest } from '../audit.ts';
import type { Audit } from '../types.ts';

type Flags = StoreFlags & { since?: string; summary?: boolean };

const LINES_A_WRITE = 500;

const tally = (counts: Record<string, number>): string =>
  Object.entries(counts)
    .map(([name, count]) => `${name} (${number(count)})`)
    .join(', ');

function robotsLines({ url, status, fetchedAt, crawlDelayMs, rules, truncated }: Audit['robots'][number]): string[] {
  const lines = rules.map(({ line, text }) => `  line ${line}: ${text}`);
  if (crawlDelayMs !== null) lines.push(`  Crawl-delay: ${crawlDelayMs / 1000}`);
  const heading = `${url}, read at ${time(fetchedAt)} (status ${status}${truncated ? '; only its first 512 KiB count' : ''}):`;
  return section(heading, lines.length > 0 ? lines : ['  No rule applies to this crawler.']);
}

function delayInForce({ delayMs, hasOwnDelay, inForce, robots }: Audit): string {
  const set = `${formatDuration(delayMs)} (${hasOwnDelay ? 'its own' : "the crawl's"})`;
  const asked = Math.max(0, ...robots.map(({ crawlDelayMs }) => crawlDelayMs ?? 0));
  if (inForce && inForce.delayMs > asked) return `${set}, but a back-off makes it ${formatDuration(inForce.delayMs)}`;
  return asked > delayMs ? `${set}, but its Crawl-delay of ${formatDuration(asked)} wins` : set;
}

function summaryLines(audit: Audit): string[] {
  const { host, requests, since, shortestGapMs } = audit;
  const facts = [
    ['Shortest gap', shortestGapMs === null ? 'none' : `${number(shortestGapMs)} ms`],
    ['Delay now', delayInForce(audit)],
    ['Peak rate', `${number(audit.peakPerSecond)} in a second, ${number(audit.peakPerMinute)} in a minute`],
    ['Bytes taken', number(audit.bytes)],
    ['Statuses', tally(audit.statuses)],
    ['Workers', tally(audit.workers)],
  ];
  const totals =
    requests === 0
      ? [`No request to ${host} is on record${since ? ` since ${time(since)}` : ''}.`]
      : [
          `${counted(requests, 'request')} to ${host}, from ${time(audit.firstAt)} to ${time(audit.lastAt)}:`,
          ...table(facts),
        ];
  return [...totals, ...audit.robots.flatMap(robotsLines)];
}

const columns = (at: string, worker: string, status: string, took: string, gap: string, bytes: string): string =>
  [at.padEnd(24), worker.padEnd(16), status.padStart(6), took.padStart(7), gap.padStart(10), bytes.padStart(10)].join(
    '  ',
  );

function requestLine({ startedAt, worker, status, durationMs, gapMs, bytes, url, error }: AuditedRequest): string {
  const gap = gapMs === null ? '' : number(gapMs);
  const figures = columns(startedAt, worker, String(status ?? '-'), number(durationMs), gap, number(bytes));
  return `${figures}  ${url}${error ? `  (${error})` : ''}`;
}

/** Exactly the requests that the summary counts, though the crawl may have gone on since. */
async function* batchesOf(crawl: Crawl, { host, since, requests }: Audit): AsyncGenerator<AuditedRequest[]> {
  let batch: AuditedRequest[] = [];
  let left = requests;
  for await (const request of crawl.auditLog(host, { since: since ?? undefined })) {
    if (left-- === 0) break;
    if (batch.push(request) < LINES_A_WRITE) continue;
    yield batch;
    batch = [];
  }
  if (batch.length > 0) yield batch;
}

/** One JSON object, written in parts, since the log may not fit in memory. */
async function printAsJson(crawl: Crawl, audit: Audit): Promise<void> {
  await write(inertText(`${JSON.stringify(audit).slice(0, -1)},"log":[`));
  let comma = '';
  for await (const batch of batchesOf(crawl, audit)) {
    await write(inertText(comma + JSON.stringify(batch).slice(1, -1)));
    comma = ',';
  }
  await write(']}\n');
}

/** The summary comes last, where a terminal leaves it in view. */
async function printAsText(crawl: Crawl, audit: Audit): Promise<void> {
  if (audit.requests > 0) {
    await print([`${columns('Time', 'Worker', 'Status', 'ms', 'Gap, ms', 'Bytes')}  URL`]);
    for await (const batch of batchesOf(crawl, audit)) await print(batch.map(requestLine));
    await print(['']);
  }
  await print(summaryLines(audit));
}

export function register(program: Command): void {
  reportCommand(program, 'audit', 'List every request made to a host, with its pace and the robots.txt in force')
    .argument('<HOST>')
    .addOption(valueOption('--since <DATE|AGE>', 'Only from this time on, such as 2026-03-01 or 2h'))
    .option('--summary', 'Leave out the list of requests')
    .action((host: string, flags: Flags) =>
      withStore(flags, async (crawl) => {
        const audit = await crawl.audit(host, { since: flags.since });
        if (flags.summary) return report(flags, audit, summaryLines);
        return (flags.json ? printAsJson : printAsText)(crawl, audit);
      }),
    );
}
