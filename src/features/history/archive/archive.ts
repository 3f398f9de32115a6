import { invalidUsage } from '../../../core/errors.ts';
import { isKnownDead, newIdentity } from '../../../engine/worker/identity.ts';
import type { CrawlContext } from '../../../feature-support/context.ts';
import { listWorkers, removeWorker } from '../../../store/frontier/workers.ts';
import { byHash, readAll } from '../../../store/maintenance/batches.ts';
import { notInUse, PAST_REFERENCES, type StoredBody } from '../../../store/maintenance/bodies.ts';
import { deleteOldHistory, deleteOrphanedNearKeys } from '../../../store/maintenance/old-history.ts';
import { shrinkDatabase } from '../../../store/maintenance/shrink-database.ts';
import { withTiers } from '../../../store/read/lookups.ts';
import type { ArchiveOptions, ArchiveSummary } from '../types.ts';
import { Mover } from './mover.ts';
import { type ArchivePlan, checkArchiveOptions } from './options.ts';
import { deleteBodies, reclaimFiles } from './reclaim.ts';
import { type ArchiveDeps, type ArchiveRun, archiveDepsOf, inRun, SCARCE_BYTES } from './run.ts';

const PAGE_ROWS = 1000;

interface OldBody extends StoredBody {
  hash: string;
  tier: string | null;
  /** When its last version was superseded. */
  endedAt: number | null;
}

type UnownedBody = StoredBody & { hash: string };

const NEXT_UNOWNED = `SELECT id, hash, file, start AS "offset", length FROM contents
  WHERE id > ? AND key IS NULL ORDER BY id LIMIT ${PAGE_ROWS}`;

const LAST_ENDS = PAST_REFERENCES.map(([table, column]) =>
  byHash(
    `SELECT v.${column} AS hash, max(v.ended_at) AS "endedAt" FROM rows r, ${table} v
     WHERE v.${column} = r.hash AND v.${column} IS NOT NULL GROUP BY v.${column}`,
    null,
  ),
);

async function oldAmong({ db, derivedTables }: ArchiveDeps, unowned: UnownedBody[]): Promise<OldBody[]> {
  const bodies = await withTiers(db, await notInUse(db, derivedTables, unowned));
  const ends = await readAll<{ hash: string }, { hash: string; endedAt: number }>(db, LAST_ENDS, bodies);
  ends.sort((a, b) => a.endedAt - b.endedAt);
  const endOf = new Map(ends.map(({ hash, endedAt }) => [hash, endedAt]));
  return bodies.map((body) => ({ ...body, endedAt: endOf.get(body.hash) ?? null }));
}

/** The bodies that are not in use, and that the plan, as of `now`, moves or deletes. */
async function* bodiesTo(
  action: 'move' | 'delete',
  deps: ArchiveDeps,
  { move, keepMs }: ArchivePlan,
  now: number,
): AsyncGenerator<OldBody> {
  function actionOf({ endedAt, tier }: OldBody): typeof action | null {
    if (endedAt === null || (keepMs !== null && endedAt <= now - keepMs)) return 'delete';
    return move && tier === null && endedAt <= now - move.olderThanMs ? 'move' : null;
  }
  for (let after: number | undefined = 0; after !== undefined; ) {
    deps.signal.throwIfAborted();
    const bodies: UnownedBody[] = await deps.db.all(NEXT_UNOWNED, [after]);
    yield* (await oldAmong(deps, bodies)).filter((body) => actionOf(body) === action);
    after = bodies[PAGE_ROWS - 1]?.id;
  }
}

async function tally(bodies: AsyncIterable<StoredBody>): Promise<ArchiveSummary['moved']> {
  const total = { bodies: 0, bytes: 0 };
  for await (const { length } of bodies) {
    total.bodies++;
    total.bytes += length;
  }
  return total;
}

async function moveToCold(run: ArchiveRun, plan: ArchivePlan, now: number): Promise<Mover | null> {
  if (!plan.move) return null;
  const mover = new Mover(run, null, plan.move);
  try {
    for await (const body of bodiesTo('move', run, plan, now)) await mover.add(body);
    await mover.flush();
    return mover;
  } finally {
    await mover.close();
  }
}

/**
 * Every step works out what is left to do from the store alone, and bytes are deleted only once no row points at them.
 * So a run may be killed at any moment, and the next one finishes its work.
 */
export async function archive(deps: ArchiveDeps, plan: ArchivePlan): Promise<ArchiveSummary> {
  const { dryRun, graceMs, keepMs } = plan;
  const now = Math.floor(deps.clock.now());
  const deleteHistory = async (): ReturnType<typeof deleteOldHistory> =>
    keepMs === null ? { versions: 0, attempts: 0 } : deleteOldHistory(deps, now - keepMs, dryRun);
  // A destination that cannot be listed is refused before anything changes.
  if (plan.move) for await (const _ of (await deps.blobs(plan.move.tier)).list()) break;
  if (dryRun) {
    const moved = await tally(bodiesTo('move', deps, plan, now));
    const deleted = { ...(await deleteHistory()), ...(await tally(bodiesTo('delete', deps, plan, now))) };
    return { dryRun, moved, deleted, freedBytes: 0, unreadable: 0 };
  }
  return inRun(deps, async (run) => {
    const { moved = { bodies: 0, bytes: 0 }, unreadable = 0 } = (await moveToCold(run, plan, now)) ?? {};
    const rows = await deleteHistory();
    let otherRows = 0;
    if (keepMs !== null) for (const deleteRows of deps.oldRowDeleters) otherRows += await deleteRows(run, now - keepMs);
    const { bodies, bytes } = await deleteBodies(run, bodiesTo('delete', run, plan, now));
    if (bodies > 0) await deleteOrphanedNearKeys(run);
    const reclaimed = await reclaimFiles(run, { graceMs });
    if (rows.versions + rows.attempts + otherRows > 0) await shrinkDatabase(run);
    return {
      dryRun,
      moved,
      deleted: { ...rows, bodies, bytes },
      freedBytes: reclaimed.freedBytes,
      unreadable: Math.max(unreadable, reclaimed.unreadable),
    };
  });
}

/** Lets `archive` work in a folder store whose disk is full, or nearly so. */
async function makeRoom(context: CrawlContext): Promise<void> {
  const { folder } = context;
  const { freeBytes, releaseReserve } = await context.drivers.folderStores();
  if (folder === null || freeBytes(folder) >= SCARCE_BYTES) return;
  releaseReserve(folder);
  // A worker that died of the full disk could not deregister, so its last file still counts as growing.
  const [db, { delay }, self] = [await context.database(), await context.settings(), newIdentity(0)];
  for (const peer of await listWorkers(db)) {
    const isDead = isKnownDead(peer, self);
    if (isDead || peer.expired)
      await removeWorker(db, peer.id, { onlyIfExpired: !isDead, crashed: false, delayMs: delay });
  }
}

export async function runArchive(context: CrawlContext, options: ArchiveOptions = {}): Promise<ArchiveSummary> {
  const plan = checkArchiveOptions(options);
  const deps = await archiveDepsOf(context, options.signal);
  if (plan.move?.tier === context.drivers.blobLocation(await context.settings()).replace(/\/+$/, '')) {
    const message = `${plan.move.tier} is where the crawl keeps its current bodies. Give --to another place.`;
    throw invalidUsage(message);
  }
  if (!plan.dryRun) await makeRoom(context);
  return context.finishBeforeClose(archive(deps, plan));
}
