import type { Transaction } from '../../store/database.ts';

declare module '../../feature-support/context.ts' {
  interface Contributions {
    /** Matches the names of its tables that it can build again, which `copy` leaves out. */
    rebuildableTables?: RegExp;
    /** Deletes from a new backup or copy the rows that stand for the original's running processes. */
    detachCopy?(tx: Transaction): Promise<unknown>;
  }
}
