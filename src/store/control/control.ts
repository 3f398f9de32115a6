import type { Settings } from '../../core/settings/settings.ts';
import type { CycleMode, OpenCycle } from '../../policy/admission.ts';
import { waitForDataNodes } from '../citus.ts';
import type { Database, Sql, Transaction } from '../database.ts';

export interface Control {
  revision: number;
  paused: boolean;
  /** Null when no cycle takes results: none was opened, one is being prepared, or the last was closed. */
  cycle: OpenCycle | null;
}

export async function readControl(sql: Sql): Promise<Control> {
  const row = await sql.get<{ revision: number; paused: number; id: number | null; mode: CycleMode }>(
    `SELECT revision, paused, cycles.id, mode FROM crawl
     LEFT JOIN cycles ON cycles.id = crawl.cycle AND crawl.is_accepting = 1`,
  );
  const cycle = row?.id ? { id: row.id, mode: row.mode } : null;
  return { revision: row?.revision ?? 0, paused: row?.paused === 1, cycle };
}

/**
 * Runs `work` between the workers' commits, so that it may write the rows of hosts that they have leased.
 * Keep it short: split large jobs into batches.
 */
export function betweenCommits<T>(db: Database, work: (tx: Transaction) => Promise<T>): Promise<T> {
  return db.transaction(async (tx) => {
    await tx.lock('commits', 'exclusive');
    await waitForDataNodes(tx);
    return work(tx);
  });
}

export async function readStoredSettings(sql: Sql): Promise<Partial<Settings>> {
  const row = await sql.get<{ settings: string }>('SELECT stored_settings AS settings FROM crawl');
  return JSON.parse(row?.settings ?? '{}');
}

/** The settings that hold for the latest cycle only. */
export async function readCycleSettings(sql: Sql): Promise<Partial<Settings>> {
  const row = await sql.get<{ settings: string | null }>(
    'SELECT c.settings FROM crawl JOIN cycles c ON c.id = crawl.cycle',
  );
  return JSON.parse(row?.settings ?? '{}');
}

export async function writeStoredSettings(tx: Transaction, settings: Partial<Settings>): Promise<void> {
  await tx.run('UPDATE crawl SET stored_settings = ?', [JSON.stringify(settings)]);
  await announceRuleChange(tx);
}

/** Makes workers load settings, blocks and host delays again. */
export async function announceRuleChange(tx: Transaction): Promise<void> {
  await tx.run('UPDATE crawl SET revision = revision + 1');
}

/** Has the skipped URLs of these hosts filtered again. `*` stands for every host. */
export async function requestRefilter(tx: Transaction, hosts: readonly string[]): Promise<void> {
  await tx.bulk(
    REQUEST_REFILTER,
    [...new Set(hosts)].sort().map((host) => ({ host })),
  );
}

const REQUEST_REFILTER = {
  columns: { host: 'text' },
  sql: `INSERT INTO rejudge (host, asked_at) SELECT r.host, NOW_MS FROM rows r WHERE true
        ON CONFLICT (host) DO UPDATE SET asked_at = GREATEST(excluded.asked_at, rejudge.asked_at + 1)`,
} as const;

export interface OperatorRules {
  blocks: { pattern: string; reason: string | null }[];
  hostDelays: Map<string, number>;
}

export async function readOperatorRules(sql: Sql): Promise<OperatorRules> {
  const blocks = await sql.all<OperatorRules['blocks'][number]>('SELECT pattern, reason FROM blocks ORDER BY pattern');
  const delays = await sql.all<{ host: string; delay_ms: number }>('SELECT host, delay_ms FROM host_delays');
  return { blocks, hostDelays: new Map(delays.map((row) => [row.host, row.delay_ms])) };
}
