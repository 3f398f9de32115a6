import type { BulkStatement, Database, Sql } from '../database.ts';

/** What URLs are counted by. */
export interface CountGroup {
  cycle: number;
  outcome: string;
  reason: string | null;
  hasContent: number;
}

type CountRow = CountGroup & { latest: number; past: number };

const addWith = (onConflict: string): BulkStatement<CountRow> => ({
  columns: { cycle: 'bigint', outcome: 'text', reason: 'text', hasContent: 'bigint', latest: 'bigint', past: 'bigint' },
  sql: `INSERT INTO counts (cycle, outcome, reason, has_content, latest, past)
        SELECT r.cycle, r.outcome, coalesce(r.reason, ''), r.hasContent, r.latest, r.past FROM rows r WHERE true ${onConflict}`,
});

const ADD = {
  sqlite: addWith('ON CONFLICT DO UPDATE SET latest = latest + excluded.latest, past = past + excluded.past'),
  // Rows are only appended, so that commits never wait for each other.
  postgres: addWith(''),
};

/**
 * Changes to the table `counts`. Whatever adds or deletes a URL, or changes its group, writes them in the same
 * transaction. Triggers cannot do that, as Citus runs none on a distributed table.
 */
export class CountChanges {
  /** There are few groups, so looking through them costs less than making a key. */
  readonly #rows: CountRow[] = [];

  /** `latest` counts URLs whose latest cycle this is, and `past` those that have moved on to a later one. */
  add({ cycle, outcome, reason, hasContent }: CountGroup, latest: number, past = 0): void {
    const row = this.#rows.find(
      (each) =>
        each.reason === reason && each.outcome === outcome && each.cycle === cycle && each.hasContent === hasContent,
    );
    if (!row) this.#rows.push({ cycle, outcome, reason, hasContent, latest, past });
    else {
      row.latest += latest;
      row.past += past;
    }
  }

  async write(tx: Sql): Promise<void> {
    await tx.bulk(
      ADD[tx.dialect],
      this.#rows.filter(({ latest, past }) => latest !== 0 || past !== 0),
    );
  }
}

/** Folds the appended rows together, so that reading stays quick. */
export async function foldCounts(db: Database): Promise<void> {
  if (db.dialect !== 'postgres') return;
  await db.run(
    `WITH gone AS (DELETE FROM counts WHERE ctid = ANY (ARRAY(SELECT ctid FROM counts FOR UPDATE SKIP LOCKED)) RETURNING *)
     INSERT INTO counts (cycle, outcome, reason, has_content, latest, past)
     SELECT cycle, outcome, reason, has_content, sum(latest), sum(past) FROM gone
     GROUP BY 1, 2, 3, 4 HAVING sum(latest) <> 0 OR sum(past) <> 0`,
  );
}
