import { hasPurpose, PURPOSES, type Purpose } from '../../core/purposes.ts';
import { readAhead } from '../../core/read-ahead.ts';
import { oneOf, readOption } from '../../core/settings/setting-values.ts';
import { NEVER_READ } from '../../parse/opt-outs/page-signals.ts';
import { refusedBy } from '../../parse/opt-outs/refusals.ts';
import { parseUrl } from '../../url/parse-url.ts';
import type { BodySource } from './bodies.ts';
import { originIn, refusalsOfRow, siteSignalsFor, withSignalsRead } from './opt-outs.ts';
import { idOf, locatorOf } from './url-keys.ts';
import { type UrlRow, urlRowsByKey } from './url-rows.ts';

const MAX_HOSTS_NAMED = 5;
/** More are not counted, so that memory does not follow the number of hosts. */
const MAX_HOSTS_COUNTED = 1000;

/** Leaves out the URLs that refuse one purpose, for one export or one reading of the feed. */
export class PurposeFilter {
  readonly purpose: Purpose;
  /** How many rows with content `keep` has left out. */
  leftOut = 0;
  readonly #source: BodySource;
  readonly #hostsWithoutTdmFile = new Set<string>();
  #hostsWarnedOf = 0;
  #hasOldPages = false;
  /** For each original that refuses the purpose and has copies, the copy that takes its place. */
  readonly #standIns = new Map<string, string>();

  constructor(source: BodySource, purpose: unknown) {
    this.purpose = readOption('--purpose', purpose, oneOf(...PURPOSES));
    this.#source = source;
  }

  /** Each row with all its signals read, or null where it refuses the purpose. */
  async check<Row extends UrlRow>(rows: readonly Row[]): Promise<(Row | null)[]> {
    const sites = await siteSignalsFor(this.#source.sql, rows);
    const checked: (Row | null)[] = [];
    this.#hasOldPages ||= rows.some(({ signals }) => signals === NEVER_READ);
    const read = (row: Row): Promise<Row> => withSignalsRead(this.#source, row);
    for await (const row of readAhead(rows, read)) {
      const isRefused = hasPurpose(refusedBy(refusalsOfRow(sites, row)), this.purpose);
      const origin = originIn(row.url);
      const isInDoubt = !isRefused && row.content_hash !== null && !sites.get(origin)?.tdm;
      if (isInDoubt && this.#hostsWithoutTdmFile.size < MAX_HOSTS_COUNTED)
        this.#hostsWithoutTdmFile.add(origin.slice(origin.indexOf('//') + 2));
      checked.push(isRefused ? null : row);
    }
    return checked;
  }

  /** With `unique`, a duplicate stays only in place of an original that is left out, or its content would be lost. */
  async keep(rows: readonly UrlRow[], unique: boolean): Promise<UrlRow[]> {
    const checked = await this.check(rows);
    this.leftOut += rows.filter((row, i) => checked[i] === null && row.content_hash !== null).length;
    const allowed = checked.filter((row) => row !== null);
    if (!unique) return allowed;
    await this.#chooseStandIns(allowed);
    return allowed.filter((row) => row.duplicate_of === null || this.standsIn(row));
  }

  standsIn({ duplicate_of: original, url }: UrlRow): boolean {
    return original !== null && this.#standIns.get(original) === url;
  }

  async #chooseStandIns(rows: readonly UrlRow[]): Promise<void> {
    const copies = rows.filter((row) => row.duplicate_of !== null && row.content_hash !== null);
    if (copies.length === 0) return;
    const { sql } = this.#source;
    const { keyOf } = await locatorOf(sql);
    const keys = copies.flatMap((row) => parseUrl(row.duplicate_of as string) ?? []).map(keyOf);
    const originals = [
      ...(await urlRowsByKey(sql, [...new Map(keys.map((key) => [idOf(key), key])).values()])).values(),
    ];
    const checked = await this.check(originals);
    const refused = new Set(originals.filter((_, i) => checked[i] === null).map(({ url }) => url));
    for (const { duplicate_of: original, url } of copies) {
      if (original !== null && refused.has(original) && !this.#standIns.has(original))
        this.#standIns.set(original, url);
    }
  }

  /** Names the hosts of kept pages whose tdmrep.json was never read, and that no earlier call has named. */
  warn(): void {
    const all = this.#hostsWithoutTdmFile;
    const hosts = [...all].slice(this.#hostsWarnedOf);
    this.#hostsWarnedOf = all.size;
    if (hosts.length === 0) return;
    const more = hosts.length - MAX_HOSTS_NAMED;
    const others = more > 0 ? ` and ${all.size < MAX_HOSTS_COUNTED ? '' : 'at least '}${more} more` : '';
    const names = `${hosts.slice(0, MAX_HOSTS_NAMED).join(', ')}${others}`;
    const old = this.#hasOldPages ? ' An earlier release stored some pages, and read no opt-outs in robots.txt.' : '';
    const message = `tdmrep.json was never read on ${names}, so pages that opt out may be included.${old} To read it, run "recrawl --purpose ${this.purpose}".`;
    this.#source.notify?.({ level: 'warning', code: 'tdmrep-unread', message });
  }
}
