import { BoundedMap } from '../../../core/bounded-map.ts';
import { MAX_URL_CHARACTERS_PER_PAGE } from '../../../core/limits.ts';
import type { OnLimit } from '../../../parse/dom/walk-html.ts';
import type { Sql } from '../../../store/database.ts';
import type { Selection } from '../../../store/read/selection.ts';
import { storedFilesAt } from '../../../store/read/stored-files.ts';
import { type ParsedUrl, parseUrl } from '../../../url/parse-url.ts';
import { withRouteOf } from '../../../url/routes.ts';
import { relativeUrl } from './names.ts';
import type { Plan, PlannedFile } from './plan.ts';
import type { Relocate, Template, Use } from './rewrite.ts';

const CACHED_URLS = 10_000;
const TOO_MANY = `URLs past the first ${MAX_URL_CHARACTERS_PER_PAGE.toLocaleString('en')} characters of them stay as written`;

interface Target extends ParsedUrl {
  /** With its `#`, or empty. */
  fragment: string;
}

/** Points the references of a file at other files of the mirror, or else at the live web. */
export class Locator {
  readonly #sql: Sql;
  readonly #plan: Plan;
  readonly #selection: Selection;
  readonly #allowsAsset: (url: string) => boolean;
  /** By use and URL, since most pages of a site repeat the same ones. Null for what is not in the mirror. */
  readonly #paths = new BoundedMap<string | null>(CACHED_URLS);

  constructor(sql: Sql, plan: Plan, selection: Selection, allowsAsset: (url: string) => boolean) {
    this.#sql = sql;
    this.#plan = plan;
    this.#selection = selection;
    this.#allowsAsset = allowsAsset;
  }

  /** Any stored asset that the file uses joins the mirror, unless `allowsAsset` or the purpose refuses it. */
  async write(file: PlannedFile, template: Template, onLimit: OnLimit): Promise<string> {
    const resolve = resolverOf(file, template, onLimit);
    const wanted = { link: new Set<string>(), asset: new Set<string>(), name: new Set<string>() };
    template.write((reference, use) => {
      const target = resolve(reference, use);
      if (target) wanted[use].add(target.url);
      return reference;
    });
    const assets = await this.#pathsOf(wanted.asset, 'asset');
    const paths = { asset: assets, link: await this.#pathsOf(wanted.link, 'link'), name: new Map<string, null>() };
    const relocate: Relocate = (reference, use) => {
      const target = resolve(reference, use);
      // A page on the web cannot load the reader's files, and its copy on disk must not either.
      if (!target) return use !== 'name' && URL.parse(reference)?.protocol === 'file:' ? 'about:blank' : reference;
      const route = use === 'link' ? this.#routeOf(target) : undefined;
      const path = route ?? paths[use].get(target.url);
      return (path ? relativeUrl(file.path, path) : target.url) + (route ? '' : target.fragment);
    };
    return template.write(relocate);
  }

  #routeOf(target: Target): string | undefined {
    const { key } = withRouteOf(target, target.fragment);
    const file = key === target.key ? undefined : this.#plan.fileOf(key);
    return file?.isIncluded ? file.path : undefined;
  }

  async #pathsOf(urls: ReadonlySet<string>, use: Use): Promise<Map<string, string | null | undefined>> {
    const { cycle, byPurpose } = this.#selection;
    const paths = new Map(Array.from(urls, (url) => [url, this.#paths.get(`${use} ${url}`)]));
    const unknown = [...urls].filter((url) => paths.get(url) === undefined);
    if (unknown.length === 0) return paths;
    const rows = await storedFilesAt(this.#sql, unknown, cycle);
    for (const url of unknown) {
      const row = rows.get(url);
      const file = row && this.#plan.fileOf(row.key);
      const isAsset = file && (use === 'asset' || row.kind !== 'page') && this.#allowsAsset(row.url);
      const joins = isAsset && !file.isIncluded && (await byPurpose?.check([row]))?.[0] !== null;
      if (joins) this.#plan.include(file);
      const path = file && (file.isIncluded || joins) ? file.path : null;
      paths.set(url, path);
      this.#paths.set(`${use} ${url}`, path);
    }
    return paths;
  }
}

/** Null for a reference that stays as it is: one that is no http(s) URL, or that names a part of the file itself. */
function resolverOf(
  file: PlannedFile,
  { base }: Template,
  onLimit: OnLimit,
): (reference: string, use: Use) => Target | null {
  const charset = file.charset === null || file.charset === 'utf-8' ? undefined : file.charset;
  const baseUrl = (base !== undefined && parseUrl(base, file.url, charset)?.url) || file.url;
  const known = new Map<string, Target | null>();
  let characters = 0;
  function parse(reference: string): Target | null {
    if (characters > MAX_URL_CHARACTERS_PER_PAGE) onLimit(TOO_MANY);
    const target = characters > MAX_URL_CHARACTERS_PER_PAGE ? null : parseUrl(reference, baseUrl, charset);
    characters += target?.url.length ?? 0;
    return target && { ...target, fragment: /#.*/s.exec(reference)?.[0] ?? '' };
  }
  return (written, use) => {
    const reference = written.trim();
    const leavesFile = use === 'link' && (baseUrl !== file.url || /^#[/!]/.test(reference));
    if ((reference === '' || reference.startsWith('#')) && !leavesFile) return null;
    if (!known.has(reference)) known.set(reference, parse(reference));
    return known.get(reference) ?? null;
  };
}
