import pg from 'pg';
import { codeOf, type ErrorCode, messageOf, TreadlightError } from '../../../core/errors.ts';

/** The SQLSTATE of an error that the server sent, or an empty string. */
export const stateOf = (error: unknown): string => (error instanceof pg.DatabaseError ? codeOf(error) : '');

export const isDeadlock = (error: unknown): boolean => /^40(001|P01)$/.test(stateOf(error));

/** The server, or a pooler before it, has no room for another connection. */
export const isFull = (error: unknown): boolean =>
  stateOf(error) === '53300' || /no more connections|max ?client|query_wait_timeout/i.test(messageOf(error));

/** A pooler gives one state to all errors of its own. Only PostgreSQL names the routine that raised an error. */
const isFromPooler = (error: unknown): boolean =>
  error instanceof pg.DatabaseError && !error.routine && /^(08P01|XX000)$/.test(stateOf(error));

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

/** What a pooler refuses for good. Its other errors are about the server behind it, or its own load. */
const POOLER_REFUSALS: readonly (readonly [RegExp, string])[] = [
  [
    /authentication failed|password|no such user|user not found|login rejected|role .* (not exist|not permitted)/i,
    "Check the user and password in the URL (or PGPASSWORD), and the pooler's list of users.",
  ],
  [/no such database|database .* does not exist/, 'Name a database that the pooler and the server both have.'],
  [/(SSL|TLS).* required/, 'Check sslmode in the URL.'],
  [/unsupported startup parameter/, 'The pooler does not pass that on. Remove options from the URL, or PGOPTIONS.'],
  [/statement pooling/, 'Set pool_mode to session or transaction in the pooler.'],
];

/** Citus reports any failure to reach a data node as a lost connection. These ones do not pass by themselves. */
const DATA_NODE_REFUSALS: readonly (readonly [RegExp, string])[] = [
  [
    /no password supplied|authentication failed|pg_hba\.conf|role ".*" (does not exist|is not permitted)/,
    "Check this user's password in pg_dist_authinfo, and pg_hba.conf on the data node.",
  ],
  [/database ".*" does not exist/, 'Create the database and the citus extension on the data node.'],
  [/does not support SSL|certificate (verify failed|file)/, 'Check citus.node_conninfo on the coordinator.'],
];

/** A data node that fails during a statement, or a shard that has just been moved, mostly gives an internal error. */
const DATA_NODE_FAILURES = [
  /server closed the connection|connection (error|not open|to server was lost|pointer is NULL)|no connection to the/,
  /SSL (SYSCALL|connection has been closed)|invalid socket|could not (receive|send) data|lost synchronization/,
  /marked as essential|failed to (send|COPY|complete COPY|connect|prepare)|could not (connect to|establish)/,
  /valid entry for shard|any (shard|healthy) placement|no active placements|shard for the given value does not exist/,
  /relation "\S+_\d{6,}" does not exist|could not open relation with OID|is a metadata node, but is out of sync/,
];

const isDataNodeFailure = (state: string, why: string): boolean =>
  /^(XX000|58030|55000|42P01)$/.test(state) && DATA_NODE_FAILURES.some((words) => words.test(why));

const NO_DATA_NODES = /exceeds number of worker nodes/;

const TIME_LIMIT = /due to (statement|lock|transaction) timeout/;

/** Gives failures of the server or the network a cause and a remedy. A mistake in our own SQL passes through. */
export function explainPostgresError(error: unknown, label: string): unknown {
  if (error instanceof TreadlightError) return error;
  const state = stateOf(error);
  const why = messageOf(error).replace(/\s+/g, ' ').trim();
  const fail = (code: ErrorCode, remedy: string): TreadlightError =>
    new TreadlightError(code, `${label} cannot be used (${why}). ${remedy}`, { cause: error });
  if (isFromPooler(error)) {
    // Newer versions of PgBouncer quote the server's last refusal while they wait to try it again.
    const refusal = why.includes('server_login_retry') ? null : POOLER_REFUSALS.find(([words]) => words.test(why));
    return refusal ? fail('store-unusable', refusal[1]) : unavailable(label, `the pooler says: ${why}`, error);
  }
  if (state && TIME_LIMIT.test(why)) {
    return fail('store-unusable', "Raise or remove that limit: see the URL's options, PGOPTIONS and the role.");
  }
  const refusal = state === '08006' && DATA_NODE_REFUSALS.find(([words]) => words.test(why));
  if (refusal) return fail('store-unusable', refusal[1]);
  if (isDataNodeFailure(state, why)) return unavailable(label, why, error);
  if (state && NO_DATA_NODES.test(why)) {
    return fail('store-unusable', 'Add a data node with citus_add_node, or set shouldhaveshards for the coordinator.');
  }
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
