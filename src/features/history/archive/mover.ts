import type { BlobLocation, BlobWriter } from '../../../blobs/contract.ts';
import { codeOf, messageOf } from '../../../core/errors.ts';
import type { BulkStatement } from '../../../store/database.ts';
import { NOT_IN_USE } from './body-use.ts';
import type { StorageTier } from './plan.ts';
import type { ArchiveRun } from './run.ts';

const BATCH_BODIES = 1000;
const BATCH_BYTES = 64 * 1024 * 1024;
const MAX_WARNINGS = 5;

export type Body = BlobLocation & { id: number };

type Move = Body & { oldFile: string; oldOffset: number };

const repoint = (condition: string): BulkStatement<Move> => ({
  columns: { id: 'bigint', file: 'text', offset: 'bigint', length: 'bigint', oldFile: 'text', oldOffset: 'bigint' },
  sql: `UPDATE contents SET file = r.file, start = r.offset, length = r.length FROM rows r
        WHERE contents.id = r.id AND contents.file = r.oldFile AND contents.start = r.oldOffset AND ${condition}
        RETURNING contents.length`,
});

// A body that became current while it was being copied stays where it was.
const REPOINT = { hot: repoint('true'), cold: repoint(NOT_IN_USE) };

const RECORD_FILE = `INSERT INTO files (name, owner, length, tier, storage_class) VALUES (?, ?, ?, ?, ?)
  ON CONFLICT (name) DO UPDATE SET length = excluded.length`;

/** Copies bodies in batches, and points `contents` at each batch once it is durable. The old bytes stay. */
export class Mover {
  readonly moved = { bodies: 0, bytes: 0 };
  unreadable = 0;
  readonly #run: ArchiveRun;
  readonly #fromTier: string | null;
  readonly #to: StorageTier;
  #writer: BlobWriter | undefined;
  #batch: Body[] = [];
  #batchBytes = 0;

  constructor(run: ArchiveRun, fromTier: string | null, to: StorageTier) {
    this.#run = run;
    this.#fromTier = fromTier;
    this.#to = to;
  }

  async add(body: Body): Promise<void> {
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
  async #moveReadable(bodies: readonly Body[]): Promise<void> {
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

  async #skip({ id, file }: Body, error: unknown): Promise<void> {
    // Another run may have taken it away.
    if (!(await this.#run.db.get('SELECT 1 FROM contents WHERE id = ? AND file = ?', [id, file]))) return;
    if (this.unreadable++ >= MAX_WARNINGS) return;
    this.#run.notify({ level: 'warning', code: 'archive-unreadable', message: messageOf(error) });
  }

  async #move(bodies: readonly Body[]): Promise<void> {
    const run = this.#run;
    const { tier, storageClass } = this.#to;
    run.signal.throwIfAborted();
    await run.willWriteTo(tier);
    this.#writer ??= (await run.blobs(tier)).openWriter(run.id, { storageClass });
    const { locations, files } = await this.#writer.copy(await run.blobs(this.#fromTier), bodies);
    const moves = bodies.map(
      ({ id, file, offset }, i): Move => ({ id, oldFile: file, oldOffset: offset, ...(locations[i] as BlobLocation) }),
    );
    const repointed = await run.commit(async (tx) => {
      for (const { name, length } of files) await tx.run(RECORD_FILE, [name, run.id, length, tier, storageClass]);
      return tx.bulk<Move, { length: number }>(REPOINT[tier === null ? 'hot' : 'cold'], moves);
    });
    this.moved.bodies += repointed.length;
    for (const { length } of repointed) this.moved.bytes += length;
  }
}
