import type { ScopeEntry, ScopeMode } from '../../url/scope.ts';
import { addComingPartitions } from '../attempt-partitions.ts';
import { betweenCommits, type Control, readControl } from '../control/control.ts';
import type { Database } from '../database.ts';
import { locateBody } from '../read/bodies.ts';
import * as claims from './claim.ts';
import { type Batch, type CommitResult, commit } from './commit.ts';
import * as contents from './contents.ts';
import { foldCounts } from './counts.ts';
import { hostsWithUrgentInbox } from './inbox.ts';
import { incarnationOf } from './incarnation.ts';
import { findNearCandidates, type NearCandidate } from './near-keys.ts';
import * as refilter from './refilter.ts';
import { reopenCycle, requeue, type UrlKey } from './requeue.ts';
import { readRobots, robotsReader, type StoredRobots } from './robots.ts';
import { readHttpSeeds, readScopes, readSeededScopes } from './scopes.ts';
import { idleHostsWithInbox } from './wake-hosts.ts';
import * as workers from './workers.ts';

/** All that a worker asks of the store. Each operation is described where it is written, in the files of this folder. */
export interface Frontier extends Pick<Database, 'wake' | 'onWake'> {
  /** Whether workers on other machines may share it. */
  readonly isShared: boolean;
  /** Whether a commit and a look for hosts cost much however little they carry, as when each reaches every shard. */
  readonly hasCostlyRounds: boolean;
  claim(request: claims.Claim): Promise<claims.ClaimedHost[] | null>;
  claimByName(worker: string, hosts: readonly string[]): Promise<claims.ClaimedHost[] | null>;
  commit(batch: Batch): Promise<CommitResult | null>;
  control(): Promise<Control>;
  pendingWork(): Promise<claims.PendingWork>;
  foldCounts(): Promise<void>;
  addComingPartitions(now: number): Promise<void>;
  incarnation(): Promise<string | null>;
  readonly workers: {
    join(identity: workers.WorkerIdentity): Promise<void>;
    heartbeat(worker: string, load: workers.WorkerLoad): Promise<boolean>;
    list(): Promise<workers.Peer[]>;
    remove(worker: string, removal: workers.Removal): Promise<boolean>;
    listRevoked(): Promise<string[]>;
    forgetRevoked(worker: string): Promise<void>;
  };
  readonly hosts: {
    leasedBy(worker: string): Promise<claims.ClaimedHost[]>;
    countWaiting(lacksRenderer: boolean): Promise<number>;
    firstForRenderer(): Promise<string | null>;
    withUrgentInbox(worker: string | null): Promise<string[]>;
    idleWithInbox(cursor: string): ReturnType<typeof idleHostsWithInbox>;
  };
  readonly rules: {
    robots(origin: string): Promise<StoredRobots | null>;
    scopes(mode: Exclude<ScopeMode, 'any'>, names: readonly string[]): Promise<ScopeEntry[]>;
    seededScopes(site: string): ReturnType<typeof readSeededScopes>;
    httpSeeds(hosts: [string, string]): Promise<string[]>;
  };
  readonly contents: {
    storedHashes(hashes: readonly string[]): Promise<Set<string>>;
    locate(hash: string): ReturnType<typeof locateBody>;
    nearCandidates(keys: Iterable<number>): Promise<NearCandidate[]>;
    extractedData(url: UrlKey): Promise<string | null>;
    committedLength(file: string): Promise<number>;
    hasFiles(): Promise<boolean>;
  };
  readonly refilter: {
    requests(olderThanMs: number): Promise<refilter.RefilterRequest[]>;
    skippedUrls(host: string): AsyncIterable<refilter.SkippedUrl[]>;
    /** Reopens the latest cycle if it had ended. */
    requeue(urls: readonly UrlKey[]): Promise<void>;
    finish(request: refilter.RefilterRequest): Promise<void>;
  };
}

export function frontierOf(db: Database): Frontier {
  return {
    isShared: db.dialect === 'postgres',
    hasCostlyRounds: db.isDistributed,
    wake: () => db.wake(),
    onWake: (listener) => db.onWake(listener),
    claim: claims.claim.bind(null, db),
    claimByName: claims.claimByName.bind(null, db),
    commit: commit.bind(null, db),
    control: () => readControl(db),
    pendingWork: () => claims.confirmPendingWork(db),
    foldCounts: () => foldCounts(db),
    addComingPartitions: addComingPartitions.bind(null, db),
    incarnation: () => incarnationOf(db),
    workers: {
      join: workers.join.bind(null, db),
      heartbeat: workers.renew.bind(null, db),
      list: () => workers.listWorkers(db),
      remove: workers.removeWorker.bind(null, db),
      listRevoked: () => workers.listRevoked(db),
      forgetRevoked: workers.forgetRevoked.bind(null, db),
    },
    hosts: {
      leasedBy: claims.hostsOf.bind(null, db),
      countWaiting: claims.countWaiting.bind(null, db),
      firstForRenderer: () => claims.firstForRenderer(db),
      withUrgentInbox: hostsWithUrgentInbox.bind(null, db),
      idleWithInbox: idleHostsWithInbox.bind(null, db),
    },
    rules: {
      robots: db.dialect === 'postgres' ? robotsReader(db) : readRobots.bind(null, db),
      scopes: readScopes.bind(null, db),
      seededScopes: readSeededScopes.bind(null, db),
      httpSeeds: readHttpSeeds.bind(null, db),
    },
    contents: {
      storedHashes: contents.storedHashes.bind(null, db),
      locate: locateBody.bind(null, db),
      nearCandidates: findNearCandidates.bind(null, db),
      extractedData: contents.readData.bind(null, db),
      committedLength: workers.committedLength.bind(null, db),
      hasFiles: async () => (await db.get('SELECT 1 FROM files WHERE tier IS NULL LIMIT 1')) !== undefined,
    },
    refilter: {
      requests: refilter.listRefilterRequests.bind(null, db),
      skippedUrls: refilter.skippedUrls.bind(null, db),
      requeue: (urls) => betweenCommits(db, async (tx) => requeue(tx, (await reopenCycle(tx)) as number, urls)),
      finish: refilter.finishRefilterRequest.bind(null, db),
    },
  };
}
