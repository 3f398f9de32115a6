// A crawl with a --purpose asks for an origin's tdmrep.json before its content, once for each reading of robots.txt.
// The request is a load, so robots.txt, blocks and each host's delay hold at every hop.
import { storableText } from '../../core/text.ts';
import { parseTdmFile, TDM_FILE_PATH } from '../../parse/opt-outs/tdm-file.ts';
import { isRetryable, retryWaitMs } from '../../policy/retry.ts';
import type { StoredRobots, StoredTdmFile } from '../../store/frontier/robots.ts';
import type { Task } from '../host/host-queue.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import type { LoadResult } from '../load/contract.ts';
import { VisitLoader } from '../load/visit-loader.ts';
import { givesContent } from '../visit/opt-outs.ts';
import type { Worker } from '../worker/worker.ts';
import { saveRobots } from './robots.ts';

type Reading = ReturnType<typeof parseTdmFile> & { isPassing?: boolean };

const MAX_FAILURE_LENGTH = 300;

const currentFile = ({ tdm, fetchedAt }: StoredRobots): StoredTdmFile | undefined =>
  tdm?.robotsFetchedAt === fetchedAt ? tdm : undefined;

export function needsTdmFile({ rules }: Worker, host: LeasedHost, task: Pick<Task, 'kind' | 'target'>): boolean {
  const stored = rules.settings.purpose !== null && givesContent(task) && host.origins.get(task.target.origin)?.stored;
  if (!stored) return false;
  const file = currentFile(stored);
  return !file || file.failedTries !== undefined;
}

function readingOf(result: LoadResult): Reading {
  if (!result.ok) return { failure: result.detail, isPassing: result.isPassing };
  const { status, body } = result;
  if (isRetryable(status) || status === 202) return { failure: `it answered ${status}`, isPassing: true };
  return status >= 300 ? { rules: [] } : parseTdmFile(body);
}

/** Makes one try. A file that cannot be read stops nothing, as TDMRep says, and its earlier rules stay in force. */
export async function fetchTdmFile(worker: Worker, host: LeasedHost, { target }: Pick<Task, 'target'>): Promise<void> {
  const { origin } = target;
  const stored = host.origins.get(origin)?.stored as StoredRobots;
  const url = `${origin}${TDM_FILE_PATH}`;
  const loader = new VisitLoader(worker, host, target);
  const result = await loader.load({ url }).finally(() => loader.close());
  if (!result.ok && result.reason === 'interrupted') return;
  const reading = readingOf(result);
  const robotsFetchedAt = stored.fetchedAt;
  if ('rules' in reading)
    return saveRobots(worker, host, { ...stored, tdm: { robotsFetchedAt, rules: reading.rules } });

  const { retries, retryDelay } = worker.rules.settings;
  const rules = (stored.tdm ?? (await worker.frontier.rules.robots(origin))?.tdm)?.rules;
  const failure = storableText(reading.failure, MAX_FAILURE_LENGTH);
  const failedTries = (currentFile(stored)?.failedTries ?? 0) + 1;
  const triesAgain = reading.isPassing === true && failedTries <= retries;
  if (triesAgain) host.pace.pause(retryWaitMs(retryDelay, failedTries));
  else worker.notify({ level: 'warning', code: 'tdmrep-unread', message: `${url} could not be read: ${failure}` });
  const tdm = { robotsFetchedAt, failure, ...(rules && { rules }), ...(triesAgain && { failedTries }) };
  saveRobots(worker, host, { ...stored, tdm });
}
