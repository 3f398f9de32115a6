import type { BlobWriter } from '../../blobs/contract.ts';
import { recastOutsideLinks } from '../../features/media/download/kinds.ts';
import { removeSpool } from '../../features/media/download/spool.ts';
import type { Candidate } from '../../policy/candidate.ts';
import { type Batch, commit, type Receipt } from '../../store/frontier/commit.ts';
import { BodyVanished } from '../../store/frontier/contents.ts';
import type { HeldHost } from '../host/leased-host.ts';
import { type Patience, throughOutage } from '../worker/outage.ts';
import type { WorkerState } from '../worker/worker-state.ts';
import type { Entries } from './commit-buffer.ts';
import { judgeLinks } from './filter-links.ts';
import { applyReceipt, takeHostChanges, tasksOf, wantsRefill } from './host-changes.ts';
import { withoutSeen } from './seen-set.ts';
import { writeBodies } from './write-bodies.ts';

async function removeSpools({ results }: Entries): Promise<void> {
  for (const { body: record } of results) if (record && 'path' in record.body) await removeSpool(record.body.path);
}

/** Group commit: bodies first, then one transaction. Only one commit is under way at a time. */
export class Committer {
  /** How long the last commit took. */
  lastMs = 0;
  readonly #worker: WorkerState;
  readonly #writer: BlobWriter;
  readonly #patience: Patience;

  constructor(worker: WorkerState, writer: BlobWriter, patience: Patience) {
    this.#worker = worker;
    this.#writer = writer;
    this.#patience = patience;
  }

  get hasWork(): boolean {
    const { ledger, hosts, budgets } = this.#worker;
    if (!ledger.isBlank || budgets.some((budget) => budget.isUnsettled)) return true;
    for (const host of hosts.values()) if (host.dirty || host.phase === 'left' || wantsRefill(host)) return true;
    return false;
  }

  /** Null when the worker has been taken over. */
  async commit(): Promise<Receipt | null> {
    const worker = this.#worker;
    const released = new Set([...worker.hosts.values()].filter(({ phase }) => phase === 'left'));
    for (const host of released) this.#passOnErrands(host);
    const entries = worker.ledger.take();
    const reuseSlabs = worker.ledger.slabs.seal();
    try {
      const receipt = await this.#commit(entries, released);
      if (receipt) reuseSlabs();
      else await this.close();
      return receipt;
    } finally {
      await removeSpools(entries);
    }
  }

  /** Removes the spool files of results that will never be committed. */
  close(): Promise<void> {
    return removeSpools(this.#worker.ledger.entries);
  }

  async #commit(entries: Entries, released: ReadonlySet<HeldHost>): Promise<Receipt | null> {
    const worker = this.#worker;
    const startedAt = worker.clock.monotonic();
    const budgets = worker.budgets.map((budget) => budget.takeRequest());
    worker.gate.recheck();

    const files = await this.#retry(() => writeBodies(worker, this.#writer, entries.results));
    const { links, remember } = await this.#retry(() => this.#route(entries));
    const { maxDepth, scope } = worker.rules.settings;
    const batch: Batch = {
      ...entries,
      ...links,
      ...takeHostChanges(worker, released),
      worker: worker.identity.id,
      number: worker.ledger.taken,
      rules: { cycle: worker.cycle, now: worker.clock.now(), depthMatters: maxDepth !== null },
      scopeMode: scope,
      files,
      budgets,
    };
    const receipt = await this.#write(batch, entries);
    if (!receipt) return null;
    if (receipt.inCycle) remember();
    const tasks = await this.#retry(() => tasksOf(worker, receipt));
    if (worker.rules.settings.checkLinks) recastOutsideLinks(worker, tasks.values());
    applyReceipt(worker, batch, receipt, tasks);
    receipt.budgets.forEach((state, i) => void worker.budgets[i]?.settle(state));
    worker.ledger.committed = batch.number;
    this.lastMs = worker.clock.monotonic() - startedAt;
    const committed = { results: receipt.inCycle ? batch.results : [], rejected: receipt.rejected, ms: this.lastMs };
    for (const observer of worker.parts.observers) observer.committed?.(committed);
    worker.afterCommit.ring();
    return receipt;
  }

  #retry<T>(work: () => Promise<T>): Promise<T> {
    return throughOutage(this.#worker, this.#patience, work);
  }

  /** Its next holder runs the errands of other hosts. Its own start again by themselves. */
  #passOnErrands(host: HeldHost): void {
    for (const errand of host.errands.splice(0)) {
      if (errand.hops > 0) this.#worker.ledger.entries.letters.push({ host: host.name, message: { errand } });
    }
  }

  async #route(entries: Entries): Promise<{ links: Pick<Batch, 'admitted' | 'posted' | 'scopes'>; remember(): void }> {
    const worker = this.#worker;
    const { accepted, rejected, scopes } = await judgeLinks(worker, entries.links);
    const admitted = rejected;
    const foreign: Candidate[] = [];
    for (const link of accepted) {
      const host = worker.hosts.get(link.host);
      if (host) host.refill ||= 'if-low';
      (host ? admitted : foreign).push(link);
    }
    const { unseen, remember } = await withoutSeen(worker, foreign);
    return { links: { admitted, posted: unseen, scopes }, remember };
  }

  async #write(batch: Batch, entries: Entries): Promise<Receipt | null> {
    for (;;) {
      try {
        return await this.#retry(() => commit(this.#worker.db, batch));
      } catch (error) {
        if (!(error instanceof BodyVanished)) throw error;
        const more = await this.#retry(() => writeBodies(this.#worker, this.#writer, entries.results));
        batch.files = [...new Map([...batch.files, ...more].map((file) => [file.name, file])).values()];
      }
    }
  }
}
