import type { Sql } from '../../store/database.ts';

/** The last cursor that a consumer acknowledged, or 0. */
export async function positionOf(sql: Sql, consumer: string): Promise<number> {
  return (
    (await sql.get<{ position: number }>('SELECT position FROM consumers WHERE name = ?', [consumer]))?.position ?? 0
  );
}

const setPosition = (position: string): string =>
  `INSERT INTO consumers (name, position, acknowledged_at) VALUES (?, ?, NOW_MS)
   ON CONFLICT (name) DO UPDATE SET position = ${position}, acknowledged_at = excluded.acknowledged_at`;

/** Covers every change up to `cursor`. It never moves a consumer back. */
export async function acknowledge(sql: Sql, consumer: string, cursor: number): Promise<void> {
  await sql.run(setPosition('GREATEST(consumers.position, excluded.position)'), [consumer, cursor]);
}

/** Puts a consumer anywhere, to read again or to skip. */
export async function moveConsumer(sql: Sql, consumer: string, cursor: number): Promise<void> {
  await sql.run(setPosition('excluded.position'), [consumer, cursor]);
}
