import type { BulkStatement, Database, Sql, Transaction } from '../../../store/database.ts';
import { type BodyLocation, recordFiles } from '../../../store/frontier/contents.ts';
import { recordDerivedBodies, revokeWriter } from '../../../store/frontier/derived-bodies.ts';
import { LEASE_MS, type WorkerIdentity } from '../../../store/frontier/workers.ts';
import type { MediaItem, MediaRendition } from '../types.ts';
import { inState } from './queue-state.ts';

/** A file that was being processed during this many failures is given up. */
const MAX_ATTEMPTS = 3;

export interface MediaJob {
  hash: string;
  kind: MediaItem['kind'];
}

type StoredRendition = MediaRendition & BodyLocation & { contentHash: string };

export type Measures = Pick<MediaItem, 'kind' | 'width' | 'height' | 'duration' | 'frameRate'>;

export type JobEnd =
  | { state: 'done'; measures: Measures; renditions: StoredRendition[]; files: { name: string; length: number }[] }
  | { state: 'dead' | 'waiting'; reason: string; detail: string }
  /** It failed, and the file may be the cause. */
  | { state: 'queued'; detail: string };

// biome-ignore format: a table
const ADD_RENDITION: BulkStatement<StoredRendition & { hash: string }> = {
  columns: {
    hash: 'hash', name: 'text', contentHash: 'hash', type: 'text', size: 'bigint', width: 'bigint', height: 'bigint',
    frameRate: 'double precision',
  },
  sql: `INSERT INTO renditions (hash, name, content_hash, type, size, width, height, frame_rate)
        SELECT r.hash, r.name, r.contentHash, r.type, r.size, r.width, r.height, r.frameRate FROM rows r`,
};

const IS_POISON = `attempts + 1 >= ${MAX_ATTEMPTS}`;
const COUNT_FAILURE = `owner = NULL, attempts = attempts + 1,
  state = CASE WHEN ${IS_POISON} THEN 'dead' ELSE 'queued' END,
  reason = CASE WHEN ${IS_POISON} THEN 'poison' END, detail = CASE WHEN ${IS_POISON} THEN ? END, since = NOW_MS`;

/** Which of the states that need a worker some file is in. */
export async function pendingStates(sql: Sql): Promise<Record<'queued' | 'processing' | 'waiting', number>> {
  const columns = (['queued', 'processing', 'waiting'] as const).map(
    (state) => `coalesce((SELECT 1 FROM media_files WHERE ${inState(state)} ORDER BY since LIMIT 1), 0) AS ${state}`,
  );
  return (await sql.get(`SELECT ${columns.join(', ')}`)) ?? { queued: 0, processing: 0, waiting: 0 };
}

export async function joinMedia(sql: Sql, identity: WorkerIdentity): Promise<void> {
  await sql.run(
    `INSERT INTO media_workers (id, identity, expires_at) VALUES (?, ?, NOW_MS + ${LEASE_MS}) ON CONFLICT DO NOTHING`,
    [identity.id, JSON.stringify(identity)],
  );
}

/** False when the worker has been taken over. Within a transaction, nobody can take it over until the end. */
export async function renewMedia(sql: Sql, worker: string): Promise<boolean> {
  return (await sql.run(`UPDATE media_workers SET expires_at = NOW_MS + ${LEASE_MS} WHERE id = ?`, [worker])) > 0;
}

/** Gives back the worker's file, without counting a failure against it. */
export function leaveMedia(db: Database, worker: string): Promise<void> {
  return db.transaction(async (tx) => {
    await tx.run('DELETE FROM media_workers WHERE id = ?', [worker]);
    await tx.run(`UPDATE media_files SET state = 'queued', owner = NULL WHERE ${inState('processing')} AND owner = ?`, [
      worker,
    ]);
  });
}

/** Queues the files of dead workers again. Their blob files are truncated as those of any revoked worker are. */
export async function takeOverMedia(db: Database, isDead: (peer: WorkerIdentity) => boolean): Promise<void> {
  const peers = await db.all<{ id: string; identity: string; expired: number }>(
    'SELECT id, identity, CASE WHEN expires_at < NOW_MS THEN 1 ELSE 0 END AS expired FROM media_workers',
  );
  for (const { id, identity, expired } of peers) {
    const condition = isDead(JSON.parse(identity)) ? '' : 'AND expires_at < NOW_MS';
    if (condition && !expired) continue;
    await db.transaction(async (tx) => {
      if (await tx.run(`DELETE FROM media_workers WHERE id = ? ${condition}`, [id])) await revokeWriter(tx, id);
    });
  }
  // Owners are read first: a worker has its row before it claims a file, so one that has none afterwards is gone.
  const owners = await db.all<{ owner: string }>(
    `SELECT DISTINCT owner FROM media_files WHERE ${inState('processing')}`,
  );
  const alive = new Set((await db.all<{ id: string }>('SELECT id FROM media_workers')).map(({ id }) => id));
  for (const { owner } of owners.filter(({ owner }) => !alive.has(owner))) {
    await db.run(`UPDATE media_files SET ${COUNT_FAILURE} WHERE ${inState('processing')} AND owner = ?`, [
      `A worker died during each of its last ${MAX_ATTEMPTS} tries.`,
      owner,
    ]);
  }
}

/** The oldest file in this state that nobody else is claiming. Citus locks rows only within a shard, so it takes two steps. */
async function lockOldest(tx: Transaction, state: 'queued' | 'waiting'): Promise<MediaJob | undefined> {
  const next = `SELECT hash, since FROM media_files
    WHERE ${inState(state)} AND (since, hash) > (?, HASH(?)) ORDER BY since, hash LIMIT 1`;
  const lock = 'SELECT hash, kind FROM media_files WHERE hash = HASH(?) AND state = ? FOR UPDATE SKIP LOCKED';
  for (let after = { since: 0, hash: '' }; ; ) {
    const file = await tx.get<typeof after>(next, [after.since, after.hash]);
    if (!file) return undefined;
    const job = await tx.get<MediaJob>(lock, [file.hash, state]);
    if (job) return job;
    after = file;
  }
}

/** The oldest file in this state. A claim whose reply was lost gives the same file again. */
export function claimMedia(
  db: Database,
  worker: string,
  state: 'queued' | 'waiting',
): Promise<MediaJob | 'none' | 'revoked'> {
  return db.transaction(async (tx) => {
    if (!(await renewMedia(tx, worker))) return 'revoked';
    const job =
      (await tx.get<MediaJob>(`SELECT hash, kind FROM media_files WHERE ${inState('processing')} AND owner = ?`, [
        worker,
      ])) ?? (await lockOldest(tx, state));
    if (!job) return 'none';
    await tx.run(
      "UPDATE media_files SET state = 'processing', owner = ?, reason = NULL, detail = NULL WHERE hash = HASH(?)",
      [worker, job.hash],
    );
    return job;
  });
}

async function writeEnd(tx: Transaction, hash: string, end: JobEnd): Promise<void> {
  const update = (columns: string, values: (string | number | null)[]): Promise<number> =>
    tx.run(`UPDATE media_files SET ${columns} WHERE hash = HASH(?)`, [...values, hash]);
  const ended = 'owner = NULL, attempts = attempts + 1, since = NOW_MS';
  if (end.state === 'queued') await update(COUNT_FAILURE, [end.detail]);
  else if (end.state !== 'done') {
    const columns = `state = ?, reason = ?, detail = ?, ${end.state === 'dead' ? ended : 'owner = NULL'}`;
    await update(columns, [end.state, end.reason, end.detail]);
  } else {
    const { kind, width, height, duration, frameRate } = end.measures;
    const columns = `state = 'done', ${ended}, kind = ?, width = ?, height = ?, duration = ?, frame_rate = ?`;
    await update(columns, [kind, width, height, duration, frameRate]);
    await recordDerivedBodies(tx, end.renditions);
    await tx.bulk(
      ADD_RENDITION,
      end.renditions.map((each) => ({ ...each, hash })),
    );
  }
}

/** False when the worker has been taken over, and then nothing is written. A replay changes nothing. */
export function endMediaJob(db: Database, worker: string, { hash }: MediaJob, end: JobEnd): Promise<boolean> {
  return db.transaction(async (tx) => {
    await tx.lock('commits', 'shared');
    if (!(await renewMedia(tx, worker))) return false;
    if (end.state === 'done') await recordFiles(tx, worker, end.files);
    if (await tx.get('SELECT 1 FROM media_files WHERE hash = HASH(?) AND owner = ? FOR UPDATE', [hash, worker]))
      await writeEnd(tx, hash, end);
    return true;
  });
}
