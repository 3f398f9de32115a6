import type { Candidate } from '../../policy/candidate.ts';
import { incarnationOf } from '../../store/frontier/upkeep.ts';
import type { WorkerState } from '../worker/worker-state.ts';

const SEEN_LIFETIME_MS = 24 * 3_600_000;

/** Only a plain link is the same each time that it is found. */
const isPlain = (link: Candidate): boolean =>
  link.kind === 'page' && !link.flags && !link.front && link.lastmod === undefined;

/**
 * Spares the inbox the links that some worker has already committed in this cycle.
 * Call `remember` only after the commit.
 */
export async function withoutSeen(
  worker: WorkerState,
  links: Candidate[],
): Promise<{ unseen: Candidate[]; remember(): void }> {
  const { redis, maxDepth } = worker.rules.settings;
  const incarnation = redis !== null && links.length > 0 ? await incarnationOf(worker.db) : null;
  if (incarnation === null) return { unseen: links, remember: () => {} };
  const { cache } = worker.deps;
  const set = `${incarnation}-${worker.cycle.id}`;
  const member = ({ key, depth }: Candidate): string => (maxDepth === null ? key : `${key}${depth}`);
  const seen = await cache.seen(set, links.map(member));
  const unseen = links.filter((link, i) => !seen[i] || !isPlain(link));
  return { unseen, remember: () => void cache.markSeen(set, unseen.filter(isPlain).map(member), SEEN_LIFETIME_MS) };
}
