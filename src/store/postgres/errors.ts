import pg from 'pg';
import { codeOf, type ErrorCode, messageOf, TreadlightError } from '../../model/errors.ts';

/** The SQLSTATE of an error that the server sent, or an empty string. */
export const stateOf = (error: unknown): string => (error instanceof pg.DatabaseError ? codeOf(error) : '');

export const isDeadlock = (error: unknown): boolean => /^40(001|P01)$/.test(stateOf(error));

export const unavailable = (label: string, why: string, cause?: unknown): TreadlightError =>
  new TreadlightError(
    'store-unavailable',
    `${label} is unavailable (${why}). Check that PostgreSQL is running and can be reached.`,
    { cause },
  );

/** Lost connections, shutdowns, time-outs, standbys, and a server that is short of memory or connections. */
const PASSING = /^(08(?!P01)|57|53[2-4]|25006|25P0[34]|55P03)/;

const BY_STATE: readonly (readonly [RegExp, ErrorCode, string])[] = [
  [/^53100/, 'storage-full', 'Free some space on the database server, then run this again.'],
  [/^28/, 'store-unusable', 'Check the user and password in the URL (or PGPASSWORD), sslmode, and pg_hba.conf.'],
  [/^3D000/, 'store-unusable', 'Create the database with createdb, or name another in the URL.'],
  [/^3F000/, 'store-missing', 'Check --schema, or start a crawl there with "treadlight seed".'],
  [/^42501/, 'store-unusable', 'Grant this user CREATE on the database, or make it the owner of the schema.'],
  [/^(58|XX)/, 'store-unusable', "Look at the server's log and disk, and restore a backup if it is damaged."],
];

/** Gives failures of the server or the network a cause and a remedy. A mistake in our own SQL passes through. */
export function explainPostgresError(error: unknown, label: string): unknown {
  if (error instanceof TreadlightError) return error;
  const state = stateOf(error);
  const why = messageOf(error).replace(/\s+/g, ' ').trim();
  const fail = (code: ErrorCode, remedy: string): TreadlightError =>
    new TreadlightError(code, `${label} cannot be used (${why}). ${remedy}`, { cause: error });
  if (state) {
    const known = BY_STATE.find(([pattern]) => pattern.test(state));
    if (known) return fail(known[1], known[2]);
    return PASSING.test(state) ? unavailable(label, why, error) : error;
  }
  if (/CERT|SIGNATURE|^ERR_O?SSL/.test(codeOf(error)) || why.includes('does not support SSL')) {
    return fail('store-unusable', "Check sslmode in the URL, and that sslrootcert names the server's authority.");
  }
  if (why.startsWith('SASL')) return fail('store-unusable', 'Give the password in the URL, or in PGPASSWORD.');
  return unavailable(label, why, error);
}
