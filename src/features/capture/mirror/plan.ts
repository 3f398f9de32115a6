// Which file each URL becomes. A collision can be between any two URLs, so the plan is a table on disk.
// The paths depend only on the set of URLs and their bodies, so an unchanged crawl always gets the same ones.
import { setImmediate } from 'node:timers/promises';
import type { Drivers } from '../../../feature-support/drivers.ts';
import type { Scratch } from '../../../store/database.ts';
import type { UrlRow } from '../../../store/read/url-rows.ts';
import { folded, LOSSY, wantedPath, withSuffix } from './names.ts';

export interface PlannedFile {
  id: number;
  url: string;
  path: string;
  hash: string;
  contentType: string | null;
  charset: string | null;
  size: number | null;
  isRendered: number;
  /** Whether it is in this export. */
  isIncluded: number;
}

const BATCH = 200;

const SCHEMA = `
  CREATE TABLE mirror_files (
    id INTEGER PRIMARY KEY, key TEXT UNIQUE, url TEXT, path TEXT, wanted TEXT, rank INTEGER, depth INTEGER, hash TEXT,
    contentType TEXT, charset TEXT, size INTEGER, isRendered INTEGER, isPage INTEGER, isIncluded INTEGER DEFAULT 0
  );
  CREATE INDEX files_by_wanted ON mirror_files (wanted, rank, url);
  CREATE TABLE mirror_folders (name TEXT PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE mirror_suffixed (name TEXT PRIMARY KEY) WITHOUT ROWID;
  -- What is to be written. URLs that share a file give it one row.
  CREATE TABLE mirror_queue (position INTEGER PRIMARY KEY, path TEXT UNIQUE, file INTEGER);`;

type Claim = Pick<PlannedFile, 'id' | 'url' | 'path' | 'hash'> & { wanted: string; rank: number };

export class Plan {
  readonly #db: Scratch;

  private constructor(db: Scratch) {
    this.#db = db;
  }

  static async open(drivers: Drivers): Promise<Plan> {
    return new Plan(await drivers.openScratch(SCHEMA));
  }

  /** Call it for every URL that has content, and then `resolveCollisions`. */
  add(row: UrlRow): void {
    const { key, url, depth, content_hash: hash, content_type: type, charset, size } = row;
    const { path, rank } = wantedPath(url, type);
    const wanted = folded(path);
    this.#db.run(
      `INSERT INTO mirror_files (key, url, path, wanted, rank, depth, hash, contentType, charset, size, isRendered, isPage)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      ...[key, url, path, wanted, rank, depth, hash, type, charset, size],
      ...[Number(row.reply_hash !== null), Number(row.kind === 'page')],
    );
    for (let end = wanted.lastIndexOf('/'); end > 0; end = wanted.lastIndexOf('/', end - 1))
      if (this.#db.run('INSERT OR IGNORE INTO mirror_folders VALUES (?)', wanted.slice(0, end)) === 0) break;
  }

  /** URLs with the same path and the same body, such as `/` and `/index.html`, share a file. */
  async resolveCollisions(): Promise<void> {
    const next = `SELECT id, url, path, hash, wanted, rank FROM mirror_files WHERE (wanted, rank, url) > (?, ?, ?)
      ORDER BY wanted, rank, url LIMIT ${BATCH}`;
    let wanted = '';
    let keeper: Claim | null = null;
    for (let after: Claim | undefined = { wanted, rank: 0, url: '' } as Claim; after; await setImmediate()) {
      const claims: Claim[] = this.#db.all(next, after.wanted, after.rank, after.url);
      for (const claim of claims) {
        if (claim.wanted !== wanted) [wanted, keeper] = [claim.wanted, this.#mayKeep(claim) ? claim : null];
        if (claim.path !== keeper?.path || claim.hash !== keeper.hash) this.#addSuffix(claim);
      }
      after = claims[BATCH - 1];
    }
  }

  /** Of `?page=1` and `?page=2`, neither gets the plain name, which would pass from one to another as they come and go. */
  #mayKeep({ wanted, rank, path, hash }: Claim): boolean {
    if (this.#has('mirror_folders WHERE name = ?', wanted)) return false;
    return rank < LOSSY || !this.#has('mirror_files WHERE wanted = ? AND (path <> ? OR hash <> ?)', wanted, path, hash);
  }

  #addSuffix({ id, url, path: plain }: Claim): void {
    for (let attempt = 0; ; attempt++) {
      const path = withSuffix(plain, url, attempt);
      const name = folded(path);
      if (this.#has('mirror_files WHERE wanted = ?', name) || this.#has('mirror_folders WHERE name = ?', name))
        continue;
      if (this.#db.run('INSERT OR IGNORE INTO mirror_suffixed VALUES (?)', name) === 0) continue;
      this.#db.run('UPDATE mirror_files SET path = ? WHERE id = ?', path, id);
      return;
    }
  }

  #has(rows: string, ...parameters: string[]): boolean {
    return this.#db.all(`SELECT 1 FROM ${rows} LIMIT 1`, ...parameters).length > 0;
  }

  fileOf(key: string): PlannedFile | undefined {
    return this.#db.all<PlannedFile>('SELECT * FROM mirror_files WHERE key = ?', key)[0];
  }

  include({ id, path }: PlannedFile): void {
    this.#db.run('UPDATE mirror_files SET isIncluded = 1 WHERE id = ?', id);
    this.#db.run('INSERT OR IGNORE INTO mirror_queue (path, file) VALUES (?, ?)', path, id);
  }

  hasFolder(path: string): boolean {
    return this.#has('mirror_folders WHERE name = ?', folded(path));
  }

  /** Whether one of the folders in this path is now to be a file. */
  hasFileAbove(path: string): boolean {
    return path.split('/').some((_, i, names) => i > 1 && this.includesPath(names.slice(0, i).join('/')));
  }

  includesPath(path: string): boolean {
    return this.#has('mirror_queue WHERE path = ?', path);
  }

  /** The files to write, from the `after`th on, also those that are included meanwhile. */
  *included(after = 0): Generator<PlannedFile> {
    const next = `SELECT f.*, q.position FROM mirror_queue q, mirror_files f WHERE f.id = q.file AND q.position > ?
      ORDER BY q.position LIMIT ${BATCH}`;
    for (let position = after; ; ) {
      const files = this.#db.all<PlannedFile & { position: number }>(next, position);
      if (files.length === 0) return;
      yield* files;
      position = files.at(-1)?.position ?? position;
    }
  }

  /** The included pages that are nearest to the seeds. */
  firstPages(most: number): PlannedFile[] {
    const pages = 'FROM mirror_files WHERE isIncluded AND isPage';
    return this.#db.all(`SELECT * ${pages} AND depth = (SELECT min(depth) ${pages}) ORDER BY url LIMIT ?`, most);
  }

  close(): void {
    this.#db.close();
  }
}
