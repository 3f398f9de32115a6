import pg from 'pg';
import type { Server, Target } from './target.ts';
import { quoteName } from './translate.ts';

/** What answers at the other end of a connection. */
export interface Backend {
  target: Target;
  server: Server;
  /** The server's process, or 0 when it is not known which one a pooler has chosen. */
  pid: number;
  /** As `server_version_num` gives it. */
  version: number;
  /** A pooler or a proxy stands before the server. */
  pooled: boolean;
  /** Other clients may get the same process between our transactions, so nothing of ours may outlast one. */
  shared: boolean;
  isDistributed: boolean;
}

const SETTINGS = {
  // Both are below the lease, or a frozen worker's locks would block its takeover.
  idle_in_transaction_session_timeout: '10s',
  tcp_user_timeout: '10s',
  tcp_keepalives_idle: '30',
  default_transaction_isolation: 'read committed',
  standard_conforming_strings: 'on',
  extra_float_digits: '1',
  client_min_messages: 'error',
  // A crawl's tables grow faster than their statistics, and a scan that was cheap when it was planned is ruinous
  // a minute later. Every statement is written for an index, so plan each once, and only with indexes.
  plan_cache_mode: 'force_generic_plan',
  enable_seqscan: 'off',
  enable_bitmapscan: 'off',
  enable_hashjoin: 'off',
  enable_mergejoin: 'off',
  enable_material: 'off',
  enable_memoize: 'off',
  random_page_cost: '1.1',
  max_parallel_workers_per_gather: '0',
  jit: 'off',
};

const CITUS_SETTINGS = {
  // Citus plans a statement for its values.
  plan_cache_mode: 'auto',
  client_min_messages: 'warning',
  // Row locks order our writes. Without this, two statements that each write several shards would take turns.
  'citus.all_modifications_commutative': 'on',
  // Our statements are short, and each further connection to a node would join the two-phase commit.
  'citus.max_adaptive_executor_pool_size': '1',
};

/** Limits that a role or a database may set for other programs, with the first version that has each. */
const TIME_LIMITS = {
  statement_timeout: 0,
  lock_timeout: 0,
  idle_session_timeout: 140_000,
  transaction_timeout: 170_000,
};

/** The statements that set up a session, or only its present transaction. A time limit in `options` stays. */
export function settingsScript({ target, version, isDistributed }: Backend, scope: 'SESSION' | 'LOCAL'): string {
  const options = target.options?.toLowerCase().replaceAll('-', '_') ?? '';
  const lifted = Object.entries(TIME_LIMITS).filter(([name, since]) => version >= since && !options.includes(name));
  return [
    ...lifted.map(([name]) => `${name} = 0`),
    ...Object.entries({ ...SETTINGS, ...(isDistributed && CITUS_SETTINGS) }).map(
      ([name, value]) => `${name} = ${pg.escapeLiteral(value)}`,
    ),
    `search_path = ${quoteName(target.schema)}`,
  ]
    .map((setting) => `SET ${scope} ${setting}`)
    .join('; ');
}

/** The first row of the last statement of a script. */
export const lastRow = <Row>(results: pg.QueryResult | pg.QueryResult[]): Row => [results].flat().at(-1)?.rows[0];
