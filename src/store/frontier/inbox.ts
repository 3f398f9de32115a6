import type { RobotsRules } from '../../parse/robots/robots.ts';
import type { Candidate } from '../../policy/candidate.ts';
import type { BulkStatement, Sql, Transaction } from '../database.ts';
import { decodeLinks, encodeLinks } from './inbox-links.ts';

/** One request for a robots.txt, or for a hop of its redirects. Its answer is stored under `origin`. */
export interface RobotsFetch {
  origin: string;
  /** The host of `origin`. */
  asker: string;
  url: string;
  hops: number;
}

export type RobotsAnswer =
  | { origin: string; status: number; rules: RobotsRules }
  | { origin: string; failure: string; detail: string; final: boolean };

export type RobotsMessage = { errand: RobotsFetch } | { answer: RobotsAnswer };

/** One request that a page needs, for the lease owner of its host to send. */
export interface HopRequest {
  url: string;
  headers: [string, string][];
  /** In base64, for a POST. */
  body: string | null;
  /** Whose page it is for. A request for robots.txt, or for a hop of its redirects, is exempt from robots.txt. */
  purpose: 'own-site' | 'other-site' | 'robots';
}

export interface HopOrder extends HopRequest {
  /** Starts with the id of the worker that asks. */
  id: string;
  /** The host whose inbox gets the answer. */
  from: string;
  sentAt: number;
}

/** `loaded` and `withdraw` name an order. `hop` is the answer in JSON, or null if the order must be given again. */
export type LoadMessage = { load: HopOrder } | { loaded: string; hop: string | null } | { withdraw: string };

/** A guest asks the host's lease owner to release it. */
export type TurnMessage = { wanted: true };

/** An operator asks the host's lease owner to try its deferred origins again. */
export type ResumeMessage = { resume: true };

/** A host that is released for a guest is not due again before this, so that the guest finds it free. */
export const GUEST_TURN_MS = 1000;

/** A message may be lost in a crash. Whoever needs the answer then asks again. Its keys are stored JSON. */
export type Message = RobotsMessage | LoadMessage | TurnMessage | ResumeMessage;

export interface InboxMessage {
  host: string;
  message: Message;
}

interface InboxRow {
  host: string;
  cycle: number;
  urgent: number;
  links: string | null;
  message: string | null;
}

const LINKS_PER_ROW = 500;
/** For one host, and for one commit: a worker that has just claimed many hosts must not read all their inbox rows at once. */
const MOST_ROWS_A_HOST = 200;
const MOST_ROWS_A_DRAIN = 8000;

const sendWith = (column: string, value: string): BulkStatement<InboxRow> => ({
  columns: { host: 'text', cycle: 'bigint', urgent: 'bigint', links: 'text', message: 'text' },
  sql: `INSERT INTO inbox (${column} host, cycle, urgent, links, message)
        SELECT ${value} r.host, r.cycle, r.urgent, r.links, r.message FROM rows r`,
});

const SEND_TO_INBOX = {
  sqlite: sendWith('id,', '(SELECT coalesce(max(id), 0) + 1 FROM inbox WHERE host = r.host),'),
  postgres: sendWith('', ''),
};

const DELETE: BulkStatement<{ host: string; id: number }> = {
  columns: { host: 'text', id: 'bigint' },
  sql: 'DELETE FROM inbox USING rows r WHERE inbox.host = r.host AND inbox.id = r.id',
};

const DRAIN: BulkStatement<{ host: string; count: number }> = {
  columns: { host: 'text', count: 'bigint' },
  sql: `DELETE FROM inbox USING rows r WHERE inbox.host = r.host AND inbox.id <= (
          SELECT max(id) FROM (SELECT id FROM inbox i WHERE i.host = r.host ORDER BY id LIMIT r.count) oldest)
        RETURNING inbox.host, cycle, links, message`,
};

export async function sendToInbox(
  tx: Transaction,
  cycle: number,
  links: readonly Candidate[],
  messages: readonly InboxMessage[],
): Promise<void> {
  const byHost = new Map<string, Candidate[]>();
  for (const link of links) {
    const group = byHost.get(link.host);
    if (group) group.push(link);
    else byHost.set(link.host, [link]);
  }
  const rows = messages.map(
    ({ host, message }): InboxRow => ({ host, cycle, urgent: 1, links: null, message: JSON.stringify(message) }),
  );
  for (const [host, group] of byHost) {
    for (let i = 0; i < group.length; i += LINKS_PER_ROW) {
      const part = group.slice(i, i + LINKS_PER_ROW);
      rows.push({
        host,
        cycle,
        urgent: Number(part.some((link) => link.front)),
        links: encodeLinks(part),
        message: null,
      });
    }
  }
  await tx.bulk(SEND_TO_INBOX[tx.dialect], rows);
}

/** Makes the lease owners of these hosts read their queues again within a second. */
export async function requestRefill(tx: Transaction, cycle: number, hosts: readonly string[]): Promise<void> {
  await tx.bulk(
    SEND_TO_INBOX[tx.dialect],
    hosts.map((host) => ({ host, cycle, urgent: 1, links: null, message: null })),
  );
}

function linksIn(rows: readonly Pick<InboxRow, 'host' | 'cycle' | 'links'>[], cycle: number): Candidate[] {
  return rows.flatMap((row) => (row.cycle === cycle ? decodeLinks(row.host, row.links) : []));
}

/** Takes the oldest rows of each host. What is left makes the host due again. */
export async function drain(
  tx: Transaction,
  cycle: number,
  hosts: readonly { host: string }[],
): Promise<{ links: Candidate[]; messages: InboxMessage[] }> {
  const count = Math.min(MOST_ROWS_A_HOST, Math.ceil(MOST_ROWS_A_DRAIN / hosts.length));
  const rows = await tx.bulk<{ host: string; count: number }, InboxRow>(
    DRAIN,
    hosts.map(({ host }) => ({ host, count })),
  );
  const messages = rows.flatMap(({ host, message }) => (message ? [{ host, message: JSON.parse(message) }] : []));
  return { links: linksIn(rows, cycle), messages };
}

/** Takes links for any host, for a caller that runs between commits. Null when there are none left. */
export async function takeLinks(tx: Transaction, cycle: number): Promise<Candidate[] | null> {
  const rows = await tx.all<InboxRow & { id: number }>(
    'SELECT host, id, cycle, links FROM inbox WHERE links IS NOT NULL ORDER BY host, id LIMIT 1000',
  );
  await tx.bulk(DELETE, rows);
  return rows.length === 0 ? null : linksIn(rows, cycle);
}

const URGENT_FOR_WORKER =
  'SELECT DISTINCT i.host FROM inbox i CROSS JOIN hosts h WHERE i.urgent = 1 AND h.host = i.host AND h.owner = ?';

/** Those that this worker has leased; or, with null, the first few of all. */
export async function hostsWithUrgentInbox(sql: Sql, worker: string | null): Promise<string[]> {
  const rows = await (worker === null
    ? sql.all<{ host: string }>('SELECT DISTINCT host FROM inbox WHERE urgent = 1 LIMIT 100')
    : sql.all<{ host: string }>(URGENT_FOR_WORKER, [worker]));
  return rows.map(({ host }) => host);
}
