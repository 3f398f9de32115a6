import type { BlobStore, BlobWriter } from '../../blobs/contract.ts';
import type { Transaction } from '../../store/database.ts';
import type { Batch, CommitResult } from '../../store/frontier/commit.ts';
import { BodyVanished } from '../../store/frontier/contents.ts';
import type { RowType } from '../handler.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import { waitOutOutage } from '../worker/outage.ts';
import type { Worker } from '../worker/worker.ts';
import type { PendingWrites } from './commit-buffer.ts';
import { filterLinks } from './filter-links.ts';
import { applyCommitResult, takeHostChanges, tasksOf, wantsRefill } from './host-changes.ts';
import { bodiesOfRows, writeBodies } from './write-bodies.ts';

/** A host that waits for a commit gets it early, but commits may take only about a fifth of the time. */
const EARLY_COMMIT_SPACING = 4;
/** Or a tenth, in a store where a commit costs much however little it carries. */
const COSTLY_COMMIT_SPACING = 9;
const COSTLY_COMMIT_INTERVAL_MS = 10_000;
/** In a large store a commit's cost is the index pages that it rewrites, and a larger commit shares more of them. */
const BUSY_COMMIT_SPACING = 5;
const LONGEST_BUSY_WAIT_MS = 1500;
/** Longer than any delay that a host stays leased through, so that its next page has time to come. */
const LONE_BODY_WAIT_MS = 15_000;

/** Where each commit makes an object, as on S3, a single body waits for another, unless that would hold something up. */
function hasLoneBody({ commitBuffer, state, hosts }: Worker, blobs: BlobStore): boolean {
  if (blobs.erase || state.paused || Number.isFinite(commitBuffer.wantedBy)) return false;
  if (commitBuffer.entries.results.filter(({ body }) => body).length !== 1) return false;
  return ![...hosts.values()].some((host) => host.isWaitingForCommit);
}

/** A host that has left waits too, since a commit releases it. */
function allWaitForCommit({ hosts }: Worker): boolean {
  for (const host of hosts.values()) if (!host.isWaitingForCommit && host.phase !== 'left') return false;
  return true;
}

export async function cleanUp({ cleanUps }: PendingWrites): Promise<void> {
  for (const each of cleanUps) await each();
}

async function writeExtensions(
  { deps, clock }: Worker,
  tx: Transaction,
  { results, rows }: PendingWrites,
): Promise<void> {
  const rowsOf = <Row>(wanted: RowType<Row>): Row[] =>
    rows.filter(({ type }) => type === wanted).map(({ row }) => row as Row);
  for (const extension of deps.extensions) await extension.write?.(tx, { results, now: clock.now(), rowsOf });
}

/** Group commit: bodies first, then one transaction. Only one commit is under way at a time. */
export class Committer {
  readonly blobs: BlobStore;
  readonly writer: BlobWriter;
  readonly #worker: Worker;
  /** How long the last commit took. */
  #lastMs = 0;
  #lastAt = Number.NEGATIVE_INFINITY;

  constructor(worker: Worker, blobs: BlobStore) {
    this.#worker = worker;
    this.blobs = blobs;
    this.writer = blobs.openWriter(worker.identity.id);
  }

  /** When the next commit is due, on the monotonic clock. */
  dueAt(): number {
    const { blobs } = this;
    const worker = this.#worker;
    const { commitBuffer } = worker;
    const { saturated, stopping } = worker.state;
    const { hasCostlyRounds } = worker.frontier;
    const usual = this.#lastAt + Math.max(blobs.commitIntervalMs, hasCostlyRounds ? COSTLY_COMMIT_INTERVAL_MS : 0);
    if (commitBuffer.isUrgent) return 0;
    if (allWaitForCommit(worker) || stopping) return Math.min(usual, commitBuffer.wantedBy);
    if (saturated)
      return Math.max(usual, this.#lastAt + Math.min(LONGEST_BUSY_WAIT_MS, BUSY_COMMIT_SPACING * this.#lastMs));
    if (hasLoneBody(worker, blobs)) return this.#lastAt + LONE_BODY_WAIT_MS;
    const earlySpacing = hasCostlyRounds ? COSTLY_COMMIT_SPACING : EARLY_COMMIT_SPACING;
    const spacing = Math.max(blobs.commitIntervalMs / 50, earlySpacing * this.#lastMs);
    return Math.min(usual, Math.max(commitBuffer.wantedBy, this.#lastAt + spacing));
  }

  /** Starts the next interval, and says whether there is anything to commit. */
  beginRound(): boolean {
    this.#lastAt = this.#worker.clock.monotonic();
    const { commitBuffer, hosts, budgets } = this.#worker;
    if (!commitBuffer.isBlank || budgets.some((budget) => budget.isUnsettled)) return true;
    for (const host of hosts.values())
      if (host.dirty || host.phase === 'left' || wantsRefill(this.#worker, host)) return true;
    return false;
  }

  /** Null when the worker has been taken over. */
  async commit(): Promise<CommitResult | null> {
    const worker = this.#worker;
    const released = new Set([...worker.hosts.values()].filter(({ phase }) => phase === 'left'));
    for (const host of released) this.#forwardRobotsFetches(host);
    const entries = worker.commitBuffer.take();
    const reuseSlabs = worker.commitBuffer.slabs.seal();
    try {
      const commitResult = await this.#commit(entries, released);
      if (commitResult) reuseSlabs();
      return commitResult;
    } finally {
      await cleanUp(entries);
    }
  }

  async #commit(entries: PendingWrites, released: ReadonlySet<LeasedHost>): Promise<CommitResult | null> {
    const worker = this.#worker;
    const startedAt = worker.clock.monotonic();
    const budgets = worker.budgets.map((budget) => budget.takeRequest());
    worker.limiter.recheck();

    const rowBodies = bodiesOfRows(entries);
    const storeBodies = (): Promise<Batch['files']> =>
      waitOutOutage(worker, () => writeBodies(worker, this.writer, entries.results, rowBodies));
    const files = await storeBodies();
    const { remember, ...links } = await waitOutOutage(worker, () => filterLinks(worker, entries.links));
    const { maxDepth, scope } = worker.rules.settings;
    const batch: Batch = {
      ...entries,
      ...links,
      ...takeHostChanges(worker, released),
      worker: worker.identity.id,
      number: worker.commitBuffer.taken,
      rules: { cycle: worker.cycle, now: worker.clock.now(), depthMatters: maxDepth !== null },
      scopeMode: scope,
      files,
      rowBodies,
      budgets,
      writeExtensions: (tx) => writeExtensions(worker, tx, entries),
    };
    const commitResult = await this.#write(batch, storeBodies);
    if (!commitResult) return null;
    if (commitResult.inCycle) remember();
    const tasks = await waitOutOutage(worker, () => tasksOf(worker, commitResult));
    applyCommitResult(worker, batch, commitResult, tasks);
    commitResult.budgets.forEach((state, i) => void worker.budgets[i]?.settle(state));
    worker.commitBuffer.committed = batch.number;
    this.#lastMs = worker.clock.monotonic() - startedAt;
    const { inCycle, rejected } = commitResult;
    const committed = { results: inCycle ? batch.results : [], rejected, ms: this.#lastMs };
    for (const observer of worker.deps.observers) observer.committed?.(committed);
    worker.afterCommit.notify();
    return commitResult;
  }

  /** Leaves the robots.txt redirects of a released host to its next lease owner. First requests start again anyway. */
  #forwardRobotsFetches(host: LeasedHost): void {
    for (const job of host.robotsFetches.splice(0)) {
      if (job.hops > 0) this.#worker.commitBuffer.entries.messages.push({ host: host.name, message: { errand: job } });
    }
  }

  /** A body that the store already had may be deleted before the commit, and is then written again. */
  async #write(batch: Batch, storeBodies: () => Promise<Batch['files']>): Promise<CommitResult | null> {
    const worker = this.#worker;
    for (;;) {
      try {
        return await waitOutOutage(worker, () => worker.frontier.commit(batch));
      } catch (error) {
        if (!(error instanceof BodyVanished)) throw error;
        const more = await storeBodies();
        batch.files = [...new Map([...batch.files, ...more].map((file) => [file.name, file])).values()];
      }
    }
  }
}
