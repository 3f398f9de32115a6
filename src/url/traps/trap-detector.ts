import { hashShingles, hashText } from '../hash.ts';
import { foldPath } from '../key.ts';
import { type ParsedUrl, withoutQuery } from '../parse-url.ts';
import { PieceFilter, type Pieces, type SavedFilter } from './bloom-filter.ts';
import { type SavedSessionIds, SessionIds } from './session-ids.ts';
import { TextMemory } from './text-memory.ts';
import { looksGenerated, nestsInItself } from './trap-shape.ts';
import { withoutIds } from './url-ids.ts';

// Each URL pattern of a host has a score. A page with no new text raises it, and one with new text lowers it.
// At `BLOCK_SCORE` the pattern is taken for a trap, and blocked.

/** A page with fewer new words has no new text. A date shown in a few places stays below it. */
const MIN_NEW_WORDS = 8;
/** The text of pages with fewer is saved too: a calendar's pages have a few, until all month names are known. */
const FEW_NEW_WORDS = 24;
const BLOCK_SCORE = 180;
const NEW_TEXT_CREDIT = 10;
/** What a page with no new text adds, in place of 1, when its URL looks generated too. */
const GENERATED_PENALTY = 5;
/** Past this score a pattern's pages no longer count against the wider patterns that contain it. */
const OWN_SCORE = 20;
/** From this score on, the text of a pattern's pages is saved, so that the host's next lease owner knows it. */
const SUSPECT_SCORE = 3;
/** A new detector finds most text new, so new text on its first pages lowers a score by only 1. */
const FIRST_PAGES = 4;
/** Past this many pages of a host, text is saved whatever the scores, or with short leases it would always seem new. */
const SMALL_HOST_PAGES = 64;
/** Reading stops at this many new words, except on the first pages and on one page in `FULL_READ_EVERY`. */
const PLENTY_OF_WORDS = 128;
const FULL_READ_EVERY = 32;
/** Dates and tokens cannot account for this many new words, so such a page is not searched for them. */
const BEYOND_DOUBT_WORDS = 256;
/** Under a blocked pattern, a kind of URL that just had new text is exempt until this many pages have had none. */
const GRACE_PAGES = 5;
const MAX_EXEMPTIONS = 16;
const MAX_SCORES = 48;
const MAX_BLOCKED = 32;
const MAX_PATTERN_PATH = 100;
const PIECE_CELLS = 8192;
const URL_WORD_CELLS = 1024;
const MIN_COMBINED_WORDS = 2;
const URL_WORD = /[a-z\d]+/gi;
/** A page of a listing is never compared with its filters, which could have shown all that is on it. */
const NUMBERED_PAGE = /^[^\d,&]*[/=](?:page-?)?\d+\/?$/;
const NO_SHINGLES = new Uint32Array();

const MONTH =
  'jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?';
const VARIABLE = new RegExp(`(%[0-9a-f]{2})|\\d+|(?<![a-z])(?:${MONTH})(?![a-z])`, 'gi');

/** Saved when a host is released: plain JSON of bounded size. `cuts` are the blocked patterns, and `spared` the exemptions. */
export interface TrapState {
  scores: [pattern: string, score: number][];
  cuts: string[];
  spared: [kind: string, pages: number][];
  text?: SavedFilter;
  pieces?: SavedFilter;
  urlWords?: SavedFilter;
  ids?: SavedSessionIds;
}

/** What the detector needs of a fetched page. */
export interface PageText {
  target: ParsedUrl;
  foundOn: string | null;
  title: string | null;
  /** As written, if they are relative to the page's own URL. */
  links: readonly string[];
  pieces: Pieces;
  shingles: Uint32Array;
  /** `shingles` without dates and tokens. It overwrites them and the pieces. */
  steadyShingles(): Uint32Array;
}

function hostPatternOf({ origin }: ParsedUrl): string {
  return `${origin.slice(origin.indexOf('//') + 2)}/**`;
}

/** The patterns that hold a URL, narrowest first: its own, its folder, its top folder and its host. */
function patternsOf(target: ParsedUrl): string[] {
  const wholeHost = hostPatternOf(target);
  const host = wholeHost.slice(0, -'/**'.length);
  const path = foldPath(target.path);
  const pathname = withoutQuery(path);
  const folded = withoutIds(pathname).replace(VARIABLE, (_, escaped?: string) => escaped ?? '*');
  const isLong = folded.length > MAX_PATTERN_PATH;
  const shape = isLong ? `${folded.slice(0, MAX_PATTERN_PATH)}*` : folded;
  const patterns = new Set([host + shape + (!isLong && path !== pathname ? '?*' : '')]);
  patterns.add(`${host}${shape.slice(0, shape.lastIndexOf('/', shape.length - 2) + 1)}*`);
  const topEnd = shape.indexOf('/', 1);
  if (topEnd > 0) patterns.add(`${host}${shape.slice(0, topEnd)}/**`);
  return [...patterns.add(wholeHost)];
}

/** The narrowest pattern of a URL, as a glob: ids, numbers, month names and the query are stars. */
export function patternOf(target: ParsedUrl): string {
  return patternsOf(target)[0] ?? hostPatternOf(target);
}

/** The pattern of a URL's top folder, or else of its host: few enough to be listed, whatever its pages are named. */
function topPatternOf(target: ParsedUrl): string {
  return patternsOf(target).find((pattern) => pattern.endsWith('/**')) ?? hostPatternOf(target);
}

/** Finer than a pattern: it tells a listing's `?page=2` from the `?sort=price` of the same script. */
function kindOf(target: ParsedUrl): string {
  const query = foldPath(target.path).split('?')[1] ?? '';
  return patternOf(target) + query.replace(/=[^&]*/g, '').slice(0, MAX_PATTERN_PATH);
}

/** Sets an entry as the newest, and forgets the oldest when there are too many. */
function setNewest(entries: Map<string, number>, key: string, value: number, maxSize: number): void {
  entries.delete(key);
  entries.set(key, value);
  if (entries.size > maxSize) entries.delete(entries.keys().next().value ?? '');
}

/** Finds the URL patterns of one host whose pages no longer bring new text. */
export class TrapDetector {
  readonly #scores: Map<string, number>;
  readonly #blocked: Set<string>;
  readonly #exempt: Map<string, number>;
  readonly #memory: TextMemory;
  readonly #pieces: PieceFilter;
  readonly #urlWords: PieceFilter;
  readonly #ids: SessionIds;
  #pages = 0;

  constructor(saved?: TrapState) {
    this.#scores = new Map(saved?.scores);
    this.#blocked = new Set(saved?.cuts);
    this.#exempt = new Map(saved?.spared);
    this.#memory = new TextMemory(saved?.text);
    this.#pieces = new PieceFilter(PIECE_CELLS, saved?.pieces);
    this.#urlWords = new PieceFilter(URL_WORD_CELLS, saved?.urlWords);
    this.#ids = new SessionIds(saved?.ids);
  }

  /** Applies every rule to a page. `mustSave` says that the host's state now blocks more URLs. */
  analyzePage(page: PageText, hostPages: number): { hasNoNewText: boolean; mustSave: boolean } {
    const { target } = page;
    const isLargeHost = hostPages > SMALL_HOST_PAGES;
    const stems = this.#ids.matchesOf(target, page.foundOn);
    const isCombination = isLargeHost && this.#isCombination(target);
    const readsPieces = isCombination || stems.some(({ isKnown }) => isKnown);
    const wordsInNewPieces = readsPieces ? this.#pieces.learn(page.pieces) : Number.POSITIVE_INFINITY;
    const isRearranged = wordsInNewPieces < (isCombination ? MIN_NEW_WORDS : 1);
    const isClearlyNew = !isRearranged && this.#memory.lacks(page.shingles, BEYOND_DOUBT_WORDS);
    const isDecided = (isRearranged || isClearlyNew) && stems.length === 0;
    const shingles = isDecided ? page.shingles : page.steadyShingles();
    const text = isDecided ? 0 : hashShingles(shingles);
    const sample = (): number => this.#memory.sampleOf(shingles, MIN_NEW_WORDS);
    const compared = { shingles, text, title: page.title, hasNoNewLine: wordsInNewPieces === 0, sample };
    const proofs = stems.filter((stem) => this.#ids.learn(stem, compared));
    // One hash a page reaches much further back than its shingles do.
    const isCopy = isLargeHost && !isRearranged && !isClearlyNew && !this.#pieces.add(text);
    const isOld = isRearranged || isCopy || (!isClearlyNew && nestsInItself(target.path, page.links));
    const { hasNoNewText, blocked } = this.observe(target, isOld ? NO_SHINGLES : shingles, hostPages);
    return { hasNoNewText, mustSave: blocked !== null || proofs.length > 0 };
  }

  /**
   * `shingles` hash every three words of the page, in order, and `hostPages` counts the host's pages in this cycle.
   * `blocked` is the pattern that this page has just caused to be blocked.
   */
  observe(target: ParsedUrl, shingles: Uint32Array, hostPages = 0): { hasNoNewText: boolean; blocked: string | null } {
    const isEarly = ++this.#pages <= FIRST_PAGES;
    const readsAll = isEarly || this.#pages % FULL_READ_EVERY === 0;
    const newWords = this.#memory.learn(shingles, readsAll ? shingles.length : PLENTY_OF_WORDS);
    if (hostPages > SMALL_HOST_PAGES && (this.#pages === 1 || newWords < PLENTY_OF_WORDS))
      this.#memory.persist(shingles);
    if (newWords < MIN_NEW_WORDS) return { hasNoNewText: true, blocked: this.#penalize(target, shingles) };
    if (this.#scores.size > 0) {
      this.#credit(target, isEarly ? 1 : NEW_TEXT_CREDIT);
      if (newWords < FEW_NEW_WORDS) this.#memory.persist(shingles);
    }
    this.#grantExemption(target);
    return { hasNoNewText: false, blocked: null };
  }

  /** A page with no new text has led to one with some, as a bare list of links does. */
  creditReferrer(referrer: ParsedUrl): void {
    this.#credit(referrer, NEW_TEXT_CREDIT);
    this.#grantExemption(referrer);
  }

  /** The pattern of a URL whose page has already come under other session ids. Any link to it may be skipped. */
  sessionIdPattern(target: ParsedUrl, foundOn: string | null): string | null {
    return this.#ids.isRepeat(target, foundOn) ? topPatternOf(target) : null;
  }

  blockingPattern(target: ParsedUrl): string | null {
    const blocked = this.#blockedPatternOf(target);
    return blocked && !this.#exempt.get(kindOf(target)) ? blocked : null;
  }

  save(): TrapState | undefined {
    const text = this.#memory.save();
    const scores = [...this.#scores].filter(([, score]) => text || score > 1);
    const [pieces, urlWords, ids] = [this.#pieces.save(), this.#urlWords.save(), this.#ids.save()];
    if (!text && !pieces && !urlWords && !ids && scores.length === 0 && this.#blocked.size === 0) return undefined;
    return { scores, cuts: [...this.#blocked], spared: [...this.#exempt], text, pieces, urlWords, ids };
  }

  /** Whether a URL combines parameters, or only words of earlier URLs, as filters do however they are written. */
  #isCombination({ path }: ParsedUrl): boolean {
    if (path.includes('&')) return true;
    const words = path.match(URL_WORD) ?? [];
    if (words.length < MIN_COMBINED_WORDS || NUMBERED_PAGE.test(path)) return false;
    return words.filter((word) => this.#urlWords.add(hashText(word))).length === 0;
  }

  #blockedPatternOf(target: ParsedUrl): string | null {
    if (this.#blocked.size === 0) return null;
    return patternsOf(target).find((pattern) => this.#blocked.has(pattern)) ?? null;
  }

  #grantExemption(target: ParsedUrl): void {
    if (this.#blockedPatternOf(target)) setNewest(this.#exempt, kindOf(target), GRACE_PAGES, MAX_EXEMPTIONS);
  }

  #credit(target: ParsedUrl, credit: number): void {
    for (const pattern of patternsOf(target)) {
      const score = (this.#scores.get(pattern) ?? 0) - credit;
      if (score > 0) this.#scores.set(pattern, score);
      else this.#scores.delete(pattern);
    }
  }

  #penalize(target: ParsedUrl, shingles: Uint32Array): string | null {
    if (this.#blockedPatternOf(target)) {
      const kind = kindOf(target);
      const grace = this.#exempt.get(kind);
      if (grace) this.#exempt.set(kind, grace - 1);
      this.#memory.persist(shingles);
      return null;
    }
    const penalty = looksGenerated(foldPath(target.path)) ? GENERATED_PENALTY : 1;
    let highest = 0;
    for (const pattern of patternsOf(target)) {
      const score = (this.#scores.get(pattern) ?? 0) + penalty;
      setNewest(this.#scores, pattern, score, MAX_SCORES);
      if (score >= BLOCK_SCORE) return this.#block(pattern, target);
      highest = Math.max(highest, score);
      if (score > OWN_SCORE) break;
    }
    if (highest >= SUSPECT_SCORE) this.#memory.persist(shingles);
    return null;
  }

  /** A host with more traps than can be listed is blocked as a whole. */
  #block(pattern: string, target: ParsedUrl): string {
    const blocked = this.#blocked.size < MAX_BLOCKED ? pattern : hostPatternOf(target);
    this.#scores.delete(pattern);
    this.#blocked.add(blocked);
    return blocked;
  }
}
