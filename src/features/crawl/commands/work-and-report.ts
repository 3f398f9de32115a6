import { type Command, Option } from 'commander';
import { DEADLINE_PASSED } from '../../../core/cycle.ts';
import { readSettings, withDefaults } from '../../../core/settings/settings.ts';
import { tuneV8 } from '../../../core/tune-v8.ts';
import { type CommandConfig, resolveConfig } from '../../../feature-support/commands/config.ts';
import { EXIT } from '../../../feature-support/commands/failure.ts';
import { counted, number, outcomePhrase, section, table, timeSpan } from '../../../feature-support/commands/format.ts';
import { shellLine } from '../../../feature-support/commands/next-steps.ts';
import { withCrawl } from '../../../feature-support/commands/open.ts';
import { type StoreFlags, settingsCommand } from '../../../feature-support/commands/options.ts';
import { report, setLiveLine, tell } from '../../../feature-support/commands/output.ts';
import { markDrained, stopSignal } from '../../../feature-support/commands/signals.ts';
import type { Contributions } from '../../../feature-support/context.ts';
import type { Crawl } from '../../../feature-support/crawl.ts';
import { findingLines, outcomeLines, type SeedOutcome, type Status } from '../../inspect/index.ts';
import { checkWorker } from '../stored-settings.ts';
import type { SeedSummary, WorkOptions, WorkSummary } from '../types.ts';
import { showProgress } from './progress.ts';

interface Run extends Omit<WorkOptions, 'signal'> {
  /** This command's seeds. If none of them can be fetched, the exit code is 3. */
  seeds?: SeedSummary;
  /** Replaces the usual next steps: a command's words, and what it does. */
  nextSteps?: Step[];
}

export type Step = [words: string[], purpose: string];

interface RunReport extends WorkSummary, Status {
  /** There was nothing left to do when this run began. */
  alreadyFinished: boolean;
  /** Filled only when none of the seeds could be fetched. */
  failedSeeds: SeedOutcome[];
}

const MAX_SEEDS_NAMED = 5;

const ENDINGS: Record<WorkSummary['ended'], string> = {
  done: 'Done',
  'max-pages': 'Stopped at --max-pages',
  'max-time': 'Stopped at --max-time',
  stopped: 'Stopped',
};

/** The seeds' outcomes if every one of them failed, and otherwise none. */
async function failedSeedsOf(crawl: Crawl, { read, sample }: SeedSummary, status: Status): Promise<SeedOutcome[]> {
  // The sample does not cover every seed, so the counts must show whether any succeeded.
  if (read > sample.length && status.withContent + status.outcomes.queued > 0) return [];
  const failed: SeedOutcome[] = [];
  for (const url of new Set(sample)) {
    const [outcome] = await crawl.seedOutcomes([url]);
    if (outcome?.state !== 'failed') return [];
    failed.push(outcome);
  }
  return failed;
}

function seedFailureLine(seed: SeedOutcome): string {
  const subject = seed.endUrl === seed.url ? seed.url : `${seed.url} leads to ${seed.endUrl}`;
  return `  ${subject}: ${outcomePhrase(seed)}${seed.detail ? `: ${seed.detail}` : ''}`;
}

/** Work that features have besides URLs to fetch. */
const backlogOf = (status: Status): { queued: number; dead: number } => status.media;

const metDeadline = ({ cycles }: RunReport): boolean => cycles[0]?.reason === DEADLINE_PASSED;

function usualSteps(result: RunReport): Step[] {
  const { outcomes, withContent, failedSeeds, paused } = result;
  const steps: (Step | false | undefined)[] = [
    paused && [['resume'], 'end the pause'],
    failedSeeds[0] && [['why', failedSeeds[0].endUrl], 'see every attempt'],
    outcomes.queued + outcomes.deferred > 0 && [['crawl'], 'carry on'],
    metDeadline(result) && [['recrawl', '--due'], 'fetch what was left'],
    withContent > 0 && [['export', '--out', 'pages.jsonl'], 'write out the pages'],
    outcomes.dead + backlogOf(result).dead > 0 && [['dead', 'list'], 'list the URLs whose retries ran out'],
    failedSeeds.length === 0 && [['status'], 'see the counts again'],
  ];
  return steps.filter((step) => Array.isArray(step));
}

function summaryLines(result: RunReport, flags: StoreFlags, steps: Step[]): string[] {
  const { ended, fetched, seconds, known, store, cycle } = result;
  const headline = result.alreadyFinished
    ? `This crawl had already finished. To fetch its pages again, run: ${shellLine(['recrawl'], flags)}`
    : `${ended === 'done' && metDeadline(result) ? 'Stopped at --deadline' : ENDINGS[ended]}: ${counted(fetched, 'request')} in ${timeSpan(seconds)}.`;
  return [
    headline,
    `${counted(known, 'URL')} in ${cycle === null ? '' : `cycle ${cycle} of `}${store}, ${number(result.withContent)} with content:`,
    ...outcomeLines(result),
    ...findingLines(result),
    ...section('Next:', table(steps.map(([words, purpose]) => [shellLine(words, flags), `# ${purpose}`]))),
  ];
}

/** For a command that changes the store before it works, since a refused setting would by then be stored. */
export const checkBeforeWork = (features: readonly Contributions[], { settings }: CommandConfig): Promise<void> =>
  checkWorker(features, withDefaults(readSettings(settings)));

/** Works with progress on standard error, then prints the final summary and sets the exit code. */
export async function workAndReport(crawl: Crawl, flags: StoreFlags, run: Run = {}): Promise<void> {
  const { seeds, nextSteps, ...options } = run;
  tuneV8();
  const signal = stopSignal();
  const before = await crawl.progress();
  const hadBacklog = backlogOf(await crawl.status()).queued > 0;
  const working = new AbortController();
  void showProgress(() => crawl.progress(), working.signal);
  const summary = await crawl.work({ ...options, signal }).finally(() => {
    working.abort();
    setLiveLine('');
  });
  markDrained();

  const after = await crawl.progress();
  const overall = await crawl.status();
  const status =
    overall.cycles.length > 1 && after.cycle !== null ? await crawl.status({ cycle: after.cycle }) : overall;
  const failedSeeds = seeds && !signal.aborted ? await failedSeedsOf(crawl, seeds, status) : [];
  const wasIdle = summary.ended === 'done' && summary.fetched === 0 && after.skipped === before.skipped;
  const isWaiting = after.queued + after.deferred > 0 || after.paused;
  const hasNewFailures = failedSeeds.length > 0 && seeds?.changed !== 0;
  const alreadyFinished =
    wasIdle && !hadBacklog && !('role' in flags) && !isWaiting && !hasNewFailures && overall.known > 0;
  const result: RunReport = { ...summary, alreadyFinished, ...status, failedSeeds };
  if (failedSeeds.length > 0) {
    process.exitCode = EXIT.seedsFailed;
    const lines = failedSeeds.slice(0, MAX_SEEDS_NAMED).map(seedFailureLine);
    tell(...section('treadlight: No seed could be fetched.', lines, failedSeeds.length).slice(1));
  }
  await report(flags, result, () => summaryLines(result, flags, nextSteps ?? usualSteps(result)));
}

async function work(flags: StoreFlags & { untilDone?: boolean; continuous?: boolean }): Promise<void> {
  stopSignal();
  await withCrawl(await resolveConfig(flags), { create: false }, (crawl) =>
    workAndReport(crawl, flags, { untilDone: flags.untilDone === true, continuous: flags.continuous === true }),
  );
}

export function register(program: Command): void {
  settingsCommand(program, 'work', 'Join a crawl as a worker')
    .option('--until-done', 'End when the crawl is done, instead of waiting for more')
    .addOption(
      new Option('--continuous', 'Keep opening cycles over the URLs that are due a revisit').conflicts('untilDone'),
    )
    .action(work);
}
