import type { UrlKind } from '../../core/url-kinds.ts';
import type { AdmissionRules } from '../../policy/admission.ts';
import type { Candidate } from '../../policy/candidate.ts';
import { POSITIONS_PER_RANK } from '../../policy/priority.ts';
import type { ScopeEntry, ScopeMode } from '../../url/scope.ts';
import { readControl } from '../control/control.ts';
import type { BulkStatement, Database, Transaction } from '../database.ts';
import type { UrlKey } from '../read/url-keys.ts';
import { type AdmittedRow, admit } from './admit.ts';
import { recordAttempts } from './attempts.ts';
import { type BudgetRequest, type BudgetState, updateBudget } from './budgets.ts';
import { recordFiles, recordReplies, type UnownedBody } from './contents.ts';
import { drain, type InboxMessage, sendToInbox } from './inbox.ts';
import { type QueuedUrl, type Refill, readQueues } from './read-queue.ts';
import { type StoredRobots, writeRobots } from './robots.ts';
import { addScopes } from './scopes.ts';
import { urlUpdate } from './update-urls.ts';
import type { Attempt, VisitResult } from './visit-result.ts';
import { lockWorker } from './workers.ts';
import {
  type Deferral,
  deferUrls,
  type HostUpdate,
  RELEASE_HOST,
  type Release,
  resumeUrls,
  UPDATE_HOST,
} from './write-hosts.ts';
import { writeResults } from './write-results.ts';

/** A change to a queued URL that records no visit. */
export interface Mark extends UrlKey {
  /** How many tries of it a worker died in. */
  strikes: number;
  /** 1 takes it out of the queue. */
  done: number;
}

type UrlOfKind = UrlKey & { kind: UrlKind };
type KindChange = UrlOfKind & { was: UrlKind };

/** All that a worker has to tell the store, and to ask of it. */
export interface Batch {
  worker: string;
  /** Counts up from 1, so that a commit whose answer was lost is not applied twice. */
  number: number;
  rules: AdmissionRules;
  scopeMode: ScopeMode;
  results: VisitResult[];
  marks: Mark[];
  attempts: Attempt[];
  files: { name: string; length: number }[];
  /** Links to the worker's own hosts, and rejected links. */
  admitted: Candidate[];
  /** Links to other hosts. */
  foreignLinks: Candidate[];
  messages: InboxMessage[];
  scopes: ScopeEntry[];
  robots: StoredRobots[];
  traps: { host: string; pattern: string }[];
  /** Hosts whose deferred URLs are queued again. */
  resumed: string[];
  deferrals: Deferral[];
  hosts: HostUpdate[];
  releases: Release[];
  refills: Refill[];
  budgets: BudgetRequest[];
  /** URLs that are to be fetched as another kind than their rows say. */
  kindChanges?: KindChange[];
  /** Results that hold only for this kind, since the visit left the body unread. */
  unreadResponses?: UrlOfKind[];
  /** The bodies that the rows of features refer to. */
  rowBodies?: readonly UnownedBody[];
  /** Writes the rows of features, after the results and in their transaction. It runs again after a deadlock. */
  writeExtensions?(tx: Transaction): Promise<void>;
}

export interface CommitResult {
  /** False when the batch's cycle had ended. Its results and links were then dropped. */
  inCycle: boolean;
  queues: Map<string, QueuedUrl[]>;
  /** Hosts whose queues grew. */
  grown: Set<string>;
  changed: AdmittedRow[];
  rejected: AdmittedRow[];
  /** What other workers had sent to the refilled hosts. */
  received: { links: Candidate[]; messages: InboxMessage[] };
  budgets: BudgetState[];
}

const MARK: BulkStatement<Mark> = {
  columns: { host: 'text', key: 'text', strikes: 'bigint', done: 'bigint' },
  sql: `UPDATE urls SET strikes = r.strikes,
          place = CASE WHEN r.done = 1 AND urls.outcome <> 'queued' THEN NULL ELSE urls.place END
        FROM rows r WHERE urls.host = r.host AND urls.key = r.key`,
};

const CHANGE_KIND: BulkStatement<KindChange> = {
  columns: { host: 'text', key: 'text', was: 'text', kind: 'text' },
  sql: 'UPDATE urls SET kind = r.kind FROM rows r WHERE urls.host = r.host AND urls.key = r.key AND urls.kind = r.was',
};

// The URL became another kind while its request was under way, so its body is needed after all.
const requeueUnread = urlUpdate<UrlOfKind>({
  columns: { kind: 'text' },
  set: `outcome = 'queued', reason = NULL, detail = NULL, attempts = 0, place = rank * ${POSITIONS_PER_RANK}`,
  where: 'urls.kind <> r.kind',
});

const RECORD_TRAP: BulkStatement<Batch['traps'][number]> = {
  columns: { host: 'text', pattern: 'text' },
  sql: `INSERT INTO traps (host, pattern, cut_at) SELECT r.host, r.pattern, NOW_MS FROM rows r WHERE true
        ON CONFLICT DO NOTHING`,
};

/** Of several rows that update one URL, the database may apply any. */
const lastOfEach = <Row extends UrlKey>(rows: readonly Row[] = []): Row[] => [
  ...new Map(rows.map((row) => [row.key, row])).values(),
];

async function writeWork(tx: Transaction, batch: Batch): Promise<void> {
  const cycle = batch.rules.cycle.id;
  await tx.bulk(MARK, lastOfEach(batch.marks));
  await writeResults(tx, batch.results, batch.rules);
  await tx.bulk(CHANGE_KIND, lastOfEach(batch.kindChanges));
  await requeueUnread(tx, batch.unreadResponses ?? []);
  await recordReplies(tx, batch.rowBodies ?? []);
  await batch.writeExtensions?.(tx);
  await resumeUrls(tx, cycle, batch.resumed);
  await deferUrls(tx, batch.deferrals);
  await addScopes(tx, batch.scopeMode, batch.scopes, 'redirect');
  await sendToInbox(tx, cycle, batch.foreignLinks, batch.messages);
}

/** What is written even if the batch's cycle has ended. */
async function writeBookkeeping(tx: Transaction, batch: Batch): Promise<void> {
  const { worker } = batch;
  await recordFiles(tx, worker, batch.files);
  await recordAttempts(tx, worker, batch.attempts, batch.results);
  await writeRobots(tx, batch.robots);
  await tx.bulk(RECORD_TRAP, batch.traps);
  await tx.bulk(UPDATE_HOST, batch.hosts);
}

/** One transaction. Null when the worker has been taken over, and then nothing is written. */
export function commit(db: Database, batch: Batch): Promise<CommitResult | null> {
  return db.transaction(async (tx) => {
    const lastBatch = await lockWorker(tx, batch.worker);
    if (lastBatch === null) return null;
    const isNew = batch.number > lastBatch;
    const inCycle = (await readControl(tx)).cycle?.id === batch.rules.cycle.id;
    const writes = isNew && inCycle;
    const refills = inCycle ? batch.refills : [];

    if (writes) await writeWork(tx, batch);
    const received = await drain(tx, batch.rules.cycle.id, refills);
    const admitted = await admit(tx, writes ? batch.admitted.concat(received.links) : received.links, batch.rules);
    const queues = await readQueues(tx, refills);
    // Budgets come last, as every worker waits for their rows, and before `fetched` counts this batch.
    const budgets: BudgetState[] = [];
    for (const request of batch.budgets) {
      budgets.push(
        await updateBudget(tx, batch.worker, isNew ? request : { ...request, spent: 0, returned: 0, wanted: 0 }),
      );
    }
    if (isNew) {
      await writeBookkeeping(tx, batch);
      await tx.bulk(RELEASE_HOST, batch.releases);
      // From here until the commit ends, the worker's heartbeat waits.
      await tx.run('UPDATE workers SET batch = ? WHERE id = ?', [batch.number, batch.worker]);
    }
    const grown = isNew ? admitted.hosts : new Set(batch.admitted.map(({ host }) => host));
    return { inCycle, queues, grown, changed: admitted.changed, rejected: admitted.rejected, received, budgets };
  });
}
