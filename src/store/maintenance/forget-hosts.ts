import type { Database } from '../database.ts';
import { ROBOTS_LIFETIME_MS } from '../frontier/robots.ts';

/** For a store that has no URLs: deletes each robots.txt that has expired, and each host that has been idle as long. */
export function forgetIdleHosts(db: Database): Promise<void> {
  return db.transaction(async (tx) => {
    await tx.run(`DELETE FROM robots WHERE fetched_at < NOW_MS - ${ROBOTS_LIFETIME_MS}`);
    await tx.run(`DELETE FROM hosts WHERE owner IS NULL AND not_before < NOW_MS - ${ROBOTS_LIFETIME_MS}`);
    await tx.run('DELETE FROM domains');
  });
}
