import type { BulkStatement, Database, Sql, Transaction } from '../../../store/database.ts';
import { byKey } from '../../../store/maintenance/batches.ts';
import type { UrlKey } from '../../../store/read/url-keys.ts';
import { fts5Index } from './fts5-index.ts';
import { changeIndex, dequeue, enqueue, type IndexTask, lockIndex } from './queue.ts';
import { tsvectorIndex } from './tsvector-index.ts';
import { byId, CORPORA, type Corpus, type WordIndex, type Words } from './word-index.ts';

export const wordIndexOf = ({ dialect }: Pick<Sql, 'dialect'>): WordIndex =>
  dialect === 'sqlite' ? fts5Index : tsvectorIndex;

export interface Document {
  corpus: Corpus;
  /** Documents with one digest have the same words. */
  digest: string;
  hash: string;
  /** The hash again if the body could not be read, so that only the title and description give words. */
  unread: string | null;
  /** Kept only where reading the body again for each snippet would be slow. */
  keptText: string | null;
  words: Words;
}

export interface Entry extends IndexTask {
  /** Null takes the URL out of the index. */
  document: Document | null;
}

interface Stored {
  id: number;
  corpus: Corpus;
  digest: string;
}

/**
 * Starts every digest. Raise it when the same text gives other words: documents whose digests sort below it are then
 * indexed again. Those of the first release have no such mark, and sort below "~".
 */
export const WORDS_VERSION = '~1';

const BATCH = 1000;

/** A document, and the host that all its URLs have. */
interface Link {
  host: string;
  document: number;
}

const UNLINK = byKey(`DELETE FROM search_urls USING rows r WHERE search_urls.host = r.host AND search_urls.key = r.key
  RETURNING search_urls.host AS host, document`);

const LINK: BulkStatement<UrlKey & Link & { hash: string }> = {
  columns: { host: 'text', key: 'text', hash: 'text', document: 'bigint' },
  sql: 'INSERT INTO search_urls (host, key, hash, document) SELECT r.host, r.key, r.hash, r.document FROM rows r',
};

const FIND_DOCUMENT: BulkStatement<Document> = {
  columns: { digest: 'text' },
  shardBy: 'digest',
  sql: 'SELECT d.id, d.corpus, d.digest FROM rows r, search_documents d WHERE d.digest = r.digest',
};

const ADD_DOCUMENT: BulkStatement<Document> = {
  columns: { digest: 'text', corpus: 'text', unread: 'text', keptText: 'text' },
  sql: `INSERT INTO search_documents (digest, corpus, unread, text)
        SELECT r.digest, r.corpus, r.unread, r.keptText FROM rows r WHERE true
        ON CONFLICT DO NOTHING RETURNING id, corpus, digest`,
};

const unused = (condition: string): BulkStatement<Link> => ({
  columns: { host: 'text', document: 'bigint' },
  sql: `SELECT r.document AS id FROM rows r WHERE NOT EXISTS (SELECT 1 FROM search_urls s WHERE ${condition})`,
});

/** The host picks a shard. Elsewhere it could only tempt the planner to read all of that host's URLs. */
const UNUSED = unused('s.document = r.document');
const UNUSED_IN_SHARD = unused('s.document = r.document AND s.host = r.host');

const DROP_DOCUMENT = byId(`DELETE FROM search_documents USING rows r WHERE search_documents.id = r.id
  RETURNING search_documents.id AS id, corpus, digest`);

const URLS_OF = byId('SELECT s.host, s.key FROM rows r, search_urls s WHERE s.document = r.id');

async function replaceEntries(tx: Transaction, entries: readonly Omit<Entry, 'id' | 'renewals'>[]): Promise<void> {
  const index = wordIndexOf(tx);
  const links = entries.flatMap(({ host, key, document }) => (document ? { host, key, ...document } : []));
  const documents = new Map(links.map((document) => [document.digest, document]));
  const earlier = await tx.bulk<UrlKey, Link>(UNLINK, entries);
  const added = await tx.bulk<Document, Stored>(ADD_DOCUMENT, [...documents.values()]);
  // A search for a very common word ranks the matches that were written first.
  added.sort((a, b) => a.id - b.id);
  const ids = new Map(added.map(({ digest, id }) => [digest, id]));
  const known = [...documents.values()].filter(({ digest }) => !ids.has(digest));
  for (const { digest, id } of await tx.bulk<Document, Stored>(FIND_DOCUMENT, known)) ids.set(digest, id);
  await tx.bulk(
    LINK,
    links.map((link) => ({ ...link, document: ids.get(link.digest) as number })),
  );
  const unlinked = [...new Map(earlier.map((link) => [link.document, link])).values()];
  const unusedIds = await tx.bulk<Link, { id: number }>(tx.isDistributed ? UNUSED_IN_SHARD : UNUSED, unlinked);
  const dropped = await tx.bulk<{ id: number }, Stored>(DROP_DOCUMENT, unusedIds);
  const withWords = added.map((stored) => ({ ...stored, ...(documents.get(stored.digest) as Document).words }));
  for (const corpus of CORPORA) {
    const isHere = (stored: Stored): boolean => stored.corpus === corpus;
    await index.remove(tx, corpus, dropped.filter(isHere));
    await index.insert(tx, corpus, withWords.filter(isHere));
  }
}

/** The entries and their tasks change together, so a kill loses nothing. */
export const writeEntries = (db: Database, entries: readonly Entry[]): Promise<void> =>
  changeIndex(db, async (tx) => replaceEntries(tx, await dequeue(tx, entries)));

/** Takes URLs out at once, for a purge, which must not wait for the next update. */
export async function removeEntries(tx: Transaction, urls: readonly UrlKey[]): Promise<void> {
  await lockIndex(tx);
  await replaceEntries(
    tx,
    urls.map(({ host, key }) => ({ host, key, document: null })),
  );
}

export async function keptTextOf(sql: Sql, document: number): Promise<string | null> {
  return (
    (await sql.get<{ text: string | null }>('SELECT text FROM search_documents WHERE id = ?', [document]))?.text ?? null
  );
}

/** The hash of one body that could not be read, picked at random. */
export async function sampleUnread(sql: Sql): Promise<string | undefined> {
  const query = 'SELECT unread FROM search_documents WHERE unread IS NOT NULL ORDER BY random() LIMIT 1';
  return (await sql.get<{ unread: string }>(query))?.unread;
}

/** Queues the URLs of the documents that meet `condition`, going by a unique column, and yields after each batch. */
async function* requeue(db: Database, condition: string, column: string, start: number | string): AsyncGenerator<void> {
  const query = `SELECT id, ${column} AS position FROM search_documents
                 WHERE ${condition} AND ${column} > ? ORDER BY ${column} LIMIT ${BATCH}`;
  for (let after: number | string | undefined = start; after !== undefined; ) {
    const documents: { id: number; position: number | string }[] = await db.all(query, [after]);
    if (documents.length === 0) return;
    await changeIndex(db, async (tx) => enqueue(tx, await tx.bulk<{ id: number }, UrlKey>(URLS_OF, documents)));
    after = documents[BATCH - 1]?.position;
    yield;
  }
}

/** Queues the URLs whose body could not be read. */
export const requeueUnread = (db: Database): AsyncGenerator<void> => requeue(db, 'unread IS NOT NULL', 'id', 0);

/** Queues the URLs whose words an earlier release made. The old words serve until they are indexed again. */
export const requeueOutdated = (db: Database): AsyncGenerator<void> =>
  requeue(db, `digest < '${WORDS_VERSION}'`, 'digest', '');
