import { LAST_ENDED_AT, NOT_IN_USE } from './body-use.ts';
import { forgetBodies } from './drop-bodies.ts';
import { forgetHistory, LOOSE_NEAR_KEYS } from './forget.ts';
import { type Body, Mover } from './mover.ts';
import type { ArchiveDeps, ArchivePlan, ArchiveSummary } from './plan.ts';
import { reclaimFiles } from './reclaim.ts';
import { type ArchiveRun, inRun } from './run.ts';
import { shrinkDatabase } from './shrink-database.ts';
import { sweep } from './sweep.ts';

const PAGE_ROWS = 1000;

interface OldBody extends Body {
  hash: string;
  tier: string | null;
  endedAt: number | null;
}

const NEXT_OLD_BODIES = `SELECT id, hash, file, start AS "offset", length, ${LAST_ENDED_AT} AS "endedAt",
    (SELECT tier FROM files f WHERE f.name = contents.file) AS tier
  FROM contents WHERE id > ? AND ${NOT_IN_USE} ORDER BY id LIMIT ${PAGE_ROWS}`;

/** The bodies that are not in use, and that the plan, as of `now`, gives this fate. */
async function* bodiesTo(
  linkStatus: 'move' | 'delete',
  { db, signal }: ArchiveDeps,
  { move, keepMs }: ArchivePlan,
  now: number,
): AsyncGenerator<OldBody> {
  function linkStatusOf({ endedAt, tier }: OldBody): typeof linkStatus | null {
    if (endedAt === null || (keepMs !== null && endedAt <= now - keepMs)) return 'delete';
    return move && tier === null && endedAt <= now - move.olderThanMs ? 'move' : null;
  }
  for (let after: number | undefined = 0; after !== undefined; ) {
    signal.throwIfAborted();
    const bodies: OldBody[] = await db.all(NEXT_OLD_BODIES, [after]);
    yield* bodies.filter((body) => linkStatusOf(body) === linkStatus);
    after = bodies[PAGE_ROWS - 1]?.id;
  }
}

async function tally(bodies: AsyncIterable<Body>): Promise<ArchiveSummary['moved']> {
  const total = { bodies: 0, bytes: 0 };
  for await (const { length } of bodies) {
    total.bodies++;
    total.bytes += length;
  }
  return total;
}

async function* hashesOf(bodies: AsyncIterable<OldBody>): AsyncIterable<string> {
  for await (const { hash } of bodies) yield hash;
}

const forget = async (
  deps: ArchiveDeps,
  { keepMs, dryRun }: ArchivePlan,
  now: number,
): ReturnType<typeof forgetHistory> =>
  keepMs === null ? { versions: 0, attempts: 0 } : forgetHistory(deps, now - keepMs, dryRun);

async function moveToCold(
  run: ArchiveRun,
  plan: ArchivePlan,
  now: number,
): Promise<Pick<Mover, 'moved' | 'unreadable'>> {
  if (!plan.move) return { moved: { bodies: 0, bytes: 0 }, unreadable: 0 };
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
  const { dryRun, graceMs } = plan;
  const now = Math.floor(deps.clock.now());
  // A place that cannot be listed is refused before anything changes.
  if (plan.move) for await (const _ of (await deps.blobs(plan.move.tier)).list()) break;
  if (dryRun) {
    const moved = await tally(bodiesTo('move', deps, plan, now));
    const deleted = { ...(await forget(deps, plan, now)), ...(await tally(bodiesTo('delete', deps, plan, now))) };
    return { dryRun, moved, deleted, freedBytes: 0, unreadable: 0 };
  }
  return inRun(deps, async (run) => {
    const { moved, unreadable } = await moveToCold(run, plan, now);
    const rows = await forget(run, plan, now);
    const { bodies, bytes } = await forgetBodies(run, hashesOf(bodiesTo('delete', run, plan, now)));
    if (bodies > 0) await sweep(run, LOOSE_NEAR_KEYS);
    const reclaimed = await reclaimFiles(run, { graceMs });
    if (rows.versions + rows.attempts > 0) await shrinkDatabase(run);
    return {
      dryRun,
      moved,
      deleted: { ...rows, bodies, bytes },
      freedBytes: reclaimed.freedBytes,
      unreadable: Math.max(unreadable, reclaimed.unreadable),
    };
  });
}
