import type { Transaction } from '../database.ts';

/** What one commit spends from, returns to and asks of a page budget that all workers share. */
export interface BudgetRequest {
  name: string;
  limit: number;
  /** Set for a cycle's budget, which starts from what the cycle has already fetched. */
  cycle: number | null;
  /** Pages that this commit uses up. */
  spent: number;
  /** Reserved pages that the worker gives back. */
  returned: number;
  wanted: number;
}

export interface BudgetState {
  /** All that the worker now has reserved. */
  reserved: number;
  /** Whether committed pages have reached the limit. */
  usedUp: boolean;
}

/** Pages are reserved in blocks. A dead worker's block goes back, since it committed none of it. */
export async function updateBudget(tx: Transaction, worker: string, request: BudgetRequest): Promise<BudgetState> {
  const { name, limit, cycle, spent } = request;
  const spend = 'UPDATE budgets SET used = used + ? WHERE name = ? RETURNING used';
  let budget = await tx.get<{ used: number }>(spend, [spent, name]);
  if (!budget) {
    const fetched = 'SELECT coalesce(sum(fetched), 0) AS used FROM hosts WHERE cycle = ?';
    const used = cycle === null ? 0 : ((await tx.get<{ used: number }>(fetched, [cycle]))?.used ?? 0);
    await tx.run('INSERT INTO budgets (name, used) VALUES (?, ?) ON CONFLICT (name) DO NOTHING', [name, used]);
    budget = (await tx.get<{ used: number }>(spend, [spent, name])) as { used: number };
  }
  const blocks = await tx.all<{ worker: string; pages: number }>(
    'SELECT worker, pages FROM reservations WHERE budget = ?',
    [name],
  );
  const others = blocks.filter((block) => block.worker !== worker);
  const remaining = Math.max(
    0,
    (blocks.find((block) => block.worker === worker)?.pages ?? 0) - spent - request.returned,
  );
  const free = limit - budget.used - remaining - others.reduce((sum, block) => sum + block.pages, 0);
  const reserved = remaining + Math.max(0, Math.min(request.wanted, Math.ceil(free / (1 + others.length))));
  await tx.run(
    `INSERT INTO reservations (budget, worker, pages) VALUES (?, ?, ?)
     ON CONFLICT (budget, worker) DO UPDATE SET pages = excluded.pages`,
    [name, worker, reserved],
  );
  return { reserved, usedUp: budget.used >= limit };
}
