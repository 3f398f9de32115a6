import { createReadStream } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { pathToFileURL } from 'node:url';
import { codeOf, messageOf, TreadlightError } from '../../core/errors.ts';
import type { Hooks } from '../../core/hooks.ts';
import type { Notify } from '../../core/notice.ts';
import type { Settings } from '../../core/settings/settings.ts';
import { readLines } from '../../parse/user-files/lines.ts';
import { readOperatorRules } from '../../store/control/control.ts';
import type { Sql } from '../../store/database.ts';
import { Blocklist } from '../../url/blocklist.ts';
import { CrawlRules } from './crawl-rules.ts';

const HOOK_NAMES = ['filter', 'prioritize', 'extract'] as const;
const MAX_LINES_NAMED = 5;

/** Changes when the file does. Throws when it cannot be used. */
async function stampOf(flag: string, path: string): Promise<string> {
  let cause = 'is a folder';
  try {
    const stats = await stat(path);
    if (!stats.isDirectory()) return `${path} ${stats.size} ${stats.mtimeMs}`;
  } catch (error) {
    cause = codeOf(error) === 'ENOENT' ? 'does not exist here' : `cannot be read (${messageOf(error)})`;
  }
  const remedy = `Give ${flag} the right path, or clear it with "settings --unset ${flag.slice(2)}".`;
  throw new TreadlightError('invalid-file', `The ${flag} file ${path} ${cause}. ${remedy}`);
}

function loadFailure(flag: string, path: string): (error: unknown) => never {
  return (error) => {
    if (error instanceof TreadlightError) throw error;
    const cause = messageOf(error).split('\n')[0];
    throw new TreadlightError('invalid-file', `The ${flag} file ${path} could not be loaded: ${cause}`, {
      cause: error,
    });
  };
}

async function readBlocklist(blocklist: Blocklist, path: string, notify: Notify): Promise<void> {
  const named: number[] = [];
  let [number, faults] = [0, 0];
  const sizeBefore = blocklist.size;
  for await (const lines of readLines(createReadStream(path), path)) {
    for (const line of lines) {
      number++;
      if (!blocklist.add(line) && ++faults <= MAX_LINES_NAMED) named.push(number);
    }
  }
  if (faults === 0) {
    // A failed download leaves an empty file, and the crawl would go on unprotected without a word.
    if (blocklist.size === 0)
      notify({ level: 'warning', code: 'blocklist-empty', message: `${path} has no entries, so it blocks nothing.` });
    return;
  }
  const fault = `no domain, URL prefix or address range in line ${named.join(', ')}${faults > named.length ? ` and ${faults - named.length} more` : ''}`;
  if (blocklist.size === 0 && sizeBefore === 0) {
    throw new TreadlightError('invalid-file', `The --blocklist file ${path} has ${fault}. Give one entry a line.`);
  }
  notify({ level: 'warning', code: 'blocklist-line', message: `${path} has ${fault}. The other lines apply.` });
}

async function importHooks(path: string): Promise<Hooks> {
  await stampOf('--hooks', path);
  const module = await import(pathToFileURL(path).href).catch(loadFailure('--hooks', path));
  const exported: Record<string, unknown> = { ...module.default, ...module };
  const names = HOOK_NAMES.filter((name) => exported[name] !== undefined);
  if (names.length === 0 || names.some((name) => typeof exported[name] !== 'function')) {
    throw new TreadlightError(
      'invalid-file',
      `The --hooks file ${path} must export a function named filter, prioritize or extract.`,
    );
  }
  return Object.fromEntries(names.map((name) => [name, exported[name]]));
}

async function readAuthorities(path: string): Promise<string> {
  await stampOf('--ca-file', path);
  const text = await readFile(path, 'utf8').catch(loadFailure('--ca-file', path));
  (await import('../../http/tls-client.ts')).checkCertificates(text);
  return text;
}

/** Turns settings, and the files that they name, into rules. */
export class RuleLoader {
  readonly #hooks: Hooks;
  readonly #notify: Notify;
  #blocklist = { stamp: '', entries: new Blocklist() };

  constructor(hooks: Hooks, notify: Notify) {
    this.#hooks = hooks;
    this.#notify = notify;
  }

  /** `sql` is null while there is no store. */
  async load(settings: Settings, sql: Sql | null): Promise<CrawlRules> {
    return new CrawlRules({
      settings,
      hooks: { ...(settings.hooks !== null && (await importHooks(settings.hooks))), ...this.#hooks },
      blocklist: await this.#blocklistOf(settings.blocklist),
      operator: sql ? await readOperatorRules(sql) : { blocks: [], hostDelays: new Map() },
      ca: settings.caFile === null ? null : await readAuthorities(settings.caFile),
    });
  }

  async #blocklistOf(paths: readonly string[]): Promise<Blocklist> {
    const stamp = (await Promise.all(paths.map((path) => stampOf('--blocklist', path)))).join();
    if (stamp === this.#blocklist.stamp) return this.#blocklist.entries;
    const entries = new Blocklist();
    for (const path of paths) await readBlocklist(entries, path, this.#notify).catch(loadFailure('--blocklist', path));
    this.#blocklist = { stamp, entries };
    return entries;
  }
}
