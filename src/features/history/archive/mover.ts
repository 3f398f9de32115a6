import type { BlobWriter } from '../../../blobs/contract.ts';
import { codeOf, messageOf } from '../../../core/errors.ts';
import { repointBodies, type StorageTier, type StoredBody } from '../../../store/maintenance/bodies.ts';
import type { ArchiveRun } from './run.ts';

const BATCH_BODIES = 1000;
const BATCH_BYTES = 64 * 1024 * 1024;
const MAX_WARNINGS = 5;

/** Copies bodies in batches, and points `contents` at each batch once it is durable. The old bytes stay. */
export class Mover {
  readonly moved = { bodies: 0, bytes: 0 };
  unreadable = 0;
  readonly #run: ArchiveRun;
  readonly #fromTier: string | null;
  readonly #to: StorageTier;
  #writer: BlobWriter | undefined;
  #batch: StoredBody[] = [];
  #batchBytes = 0;

  constructor(run: ArchiveRun, fromTier: string | null, to: StorageTier) {
    this.#run = run;
    this.#fromTier = fromTier;
    this.#to = to;
  }

  async add(body: StoredBody): Promise<void> {
    this.#batch.push(body);
    this.#batchBytes += body.length;
    if (this.#batch.length >= BATCH_BODIES || this.#batchBytes >= BATCH_BYTES) await this.flush();
  }

  async flush(): Promise<void> {
    const batch = this.#batch;
    [this.#batch, this.#batchBytes] = [[], 0];
    if (batch.length > 0) await this.#moveReadable(batch);
  }

  async close(): Promise<void> {
    await this.#writer?.close();
  }

  /** One damaged body must not hold up the rest. */
  async #moveReadable(bodies: readonly StoredBody[]): Promise<void> {
    try {
      await this.#move(bodies);
    } catch (error) {
      if (codeOf(error) !== 'body-unreadable') throw error;
      const [only] = bodies;
      if (only && bodies.length === 1) return this.#skip(only, error);
      await this.#moveReadable(bodies.slice(0, bodies.length >> 1));
      await this.#moveReadable(bodies.slice(bodies.length >> 1));
    }
  }

  async #skip({ id, file }: StoredBody, error: unknown): Promise<void> {
    // Another run may have moved or deleted it.
    if (!(await this.#run.db.get('SELECT 1 FROM contents WHERE id = ? AND file = ?', [id, file]))) return;
    if (this.unreadable++ >= MAX_WARNINGS) return;
    this.#run.notify({ level: 'warning', code: 'archive-unreadable', message: messageOf(error) });
  }

  async #move(bodies: readonly StoredBody[]): Promise<void> {
    const run = this.#run;
    const { tier, storageClass } = this.#to;
    run.signal.throwIfAborted();
    await run.willWriteTo(tier);
    this.#writer ??= (await run.blobs(tier)).openWriter(run.id, { storageClass });
    const copies = await this.#writer.copy(await run.blobs(this.#fromTier), bodies);
    const copied = { ...copies, bodies, owner: run.id, tier, storageClass };
    const lengths = await run.commit((tx) => repointBodies(tx, copied, run.derivedTables));
    this.moved.bodies += lengths.length;
    for (const length of lengths) this.moved.bytes += length;
  }
}
