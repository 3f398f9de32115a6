import type { Command } from 'commander';
import type { LoadNote } from '../../../core/record.ts';
import { counted, number, outcomePhrase, section, table, time } from '../../../feature-support/commands/format.ts';
import { withStore } from '../../../feature-support/commands/open.ts';
import { reportCommand, type StoreFlags } from '../../../feature-support/commands/options.ts';
import { report } from '../../../feature-support/commands/output.ts';
import type { Attempt, Explanation } from '../why.ts';

/** What would get the URL fetched, by reason. */
const REMEDIES: Record<string, string> = {
  scope: 'Seed its site, or widen --scope.',
  excluded: 'Change --include or --exclude.',
  address: 'Name its address with --allow-net.',
  'opt-out': 'Its site refuses this --purpose. Ask the owner for permission.',
  depth: 'Raise --max-depth.',
  budget: 'Raise --max-pages-per-host, --max-pages-per-cycle or --max-hosts-per-domain.',
  trap: 'If it is no trap, name it with --not-trap PATTERN.',
  'content-type': 'Name its type with --accept.',
  'too-large': 'Raise --max-size.',
};

const attemptLines = (attempts: Attempt[]): string[] =>
  table(
    attempts.map(({ startedAt, status, error, sent, durationMs, bytes }) => [
      time(startedAt),
      [status, error, !sent && '(not sent)'].filter(Boolean).join(' '),
      `${number(durationMs)} ms`,
      counted(bytes, 'byte'),
    ]),
  );

const loadLines = (loads: LoadNote[]): string[] =>
  table(
    loads.map(({ url, method, status, refused, detail, cached }) => [
      `${status ?? refused ?? ''}`,
      [method, url, cached && '(shared)', detail && `(${detail})`].filter(Boolean).join(' '),
    ]),
  );

function outcomeOf({ outcome, reason, record }: Explanation): string {
  if (outcome !== null) return outcomePhrase({ outcome, reason, status: record?.status });
  if (reason !== null) return `none recorded; a link to it is skipped (${reason})`;
  return 'not known: no crawled page links to it, though no rule forbids it';
}

function explanationLines(explanation: Explanation): string[] {
  const { record, host, outcome, reason, path, redirects, loads = [] } = explanation;
  const isWaiting = outcome === 'queued' || outcome === 'deferred';
  const facts: [string, string | null | undefined | false][] = [
    ['Outcome', outcomeOf(explanation)],
    ['Because', explanation.detail],
    ['As read at', explanation.robotsFetchedAt && time(explanation.robotsFetchedAt)],
    ['Remedy', outcome === 'dead' ? '"dead retry" queues it again.' : REMEDIES[reason ?? '']],
    [
      'Host',
      isWaiting && host?.deferred && `deferred (${host.deferred}) until ${time(host.retryAt)}. ${host.detail ?? ''}`,
    ],
    ['robots.txt', explanation.robotsTruncated && 'only its first 512 KiB count, so later rules were not read'],
    ['tdmrep.json', explanation.tdmrepFailure && `not read: ${explanation.tdmrepFailure}`],
    ['Found on', record?.seed ? 'it is a seed' : explanation.foundOn],
    ['Depth', explanation.depth?.toString()],
    ['Cycle', record?.cycle],
    ['Redirects to', redirects.join(' -> ')],
    ['Duplicate of', record?.duplicateOf],
    ['Title', record?.title],
    [
      'Content',
      record?.hasContent &&
        `${record.contentType}${record.rendered ? ', rendered' : ''}, ${counted(record.size ?? 0, 'byte')}, since ${time(record.changedAt)}`,
    ],
  ];
  return [
    explanation.url,
    ...table(facts.flatMap(([name, value]) => (value ? [[name, value]] : []))),
    ...section(
      'Opts out of:',
      table((explanation.optOuts ?? []).map(({ purposes, source }) => [purposes.join(', '), source])),
    ),
    ...section('Reached through:', path.length > 1 ? table(path.map((url) => [url])) : []),
    ...section('Attempts:', attemptLines(explanation.attempts)),
    ...section('Loaded for rendering:', loadLines(loads.filter(({ status }) => status !== undefined))),
    ...section('Not loaded:', loadLines(loads.filter(({ status }) => status === undefined))),
    ...section('Requests for its robots.txt:', attemptLines(explanation.robotsAttempts)),
  ];
}

export function register(program: Command): void {
  reportCommand(program, 'why', 'Show who linked to a URL, every attempt, and the rule that decided')
    .argument('<URL>')
    .action((url: string, flags: StoreFlags) =>
      withStore(flags, async (crawl) => report(flags, await crawl.why(url), explanationLines)),
    );
}
