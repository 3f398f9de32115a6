import { detached } from '../../core/text.ts';
import { decodeText } from '../../parse/charset.ts';
import { walkHtml } from '../../parse/dom/walk-html.ts';
import { type BodySource, decodedBody, readResponse } from '../../store/read/bodies.ts';
import type { UrlRow } from '../../store/read/url-rows.ts';
import { decodeEscapes } from '../../url/escapes.ts';

/** A stored page, as far as its anchors go. */
export type AnchoredPage = Pick<UrlRow, 'charset'> & { hash: string };

/** What a browser or a script understands without an element: the top of the page, and a route. */
const NEEDS_NO_ELEMENT = /^(?:$|top$|[/!])/i;
/** What follows it is for the browser, such as a text to highlight. */
const DIRECTIVE = /:~:.*/s;
const MAX_CACHED_CHARACTERS = 4_000_000;
/** What a name costs besides its characters. */
const NAME_OVERHEAD = 16;

/** Null unless the store has the whole of an HTML page. */
export function anchoredPageOf(row: UrlRow | undefined): AnchoredPage | null {
  const isWhole = row?.content_type?.includes('html') && row.reason !== 'truncated';
  return isWhole && row?.content_hash ? { hash: row.content_hash, charset: row.charset } : null;
}

function namesIn(html: string): Set<string> {
  const names = new Set<string>();
  walkHtml(html, {
    open(element, attributes) {
      for (const name of [attributes.get('id'), element === 'a' && attributes.get('name')])
        if (name) names.add(detached(name));
    },
    close() {},
    text() {},
  });
  return names;
}

/** Tells whether pages have anchors, and remembers those of the pages that were asked about last. */
export class AnchorCheck {
  readonly #source: BodySource;
  readonly #pages = new Map<string, { names: Set<string>; cost: number }>();
  #cost = 0;

  constructor(source: BodySource) {
    this.#source = source;
  }

  /** As in a browser, a fragment matches as it is written or with its escapes decoded. */
  async has(page: AnchoredPage, fragment: string): Promise<boolean> {
    const name = fragment.replace(DIRECTIVE, '');
    if (NEEDS_NO_ELEMENT.test(name)) return true;
    const names = await this.#namesOf(page);
    return names.has(name) || names.has(decodeEscapes(name));
  }

  async #namesOf({ hash, charset }: AnchoredPage): Promise<Set<string>> {
    let entry = this.#pages.get(hash);
    if (!entry) {
      const names = namesIn(decodeText(decodedBody(await readResponse(this.#source, hash)), charset ?? 'utf-8'));
      entry = { names, cost: [hash, ...names].reduce((sum, name) => sum + name.length + NAME_OVERHEAD, 0) };
      this.#cost += entry.cost;
    }
    this.#pages.delete(hash);
    for (const [oldest, { cost }] of this.#pages) {
      if (this.#cost <= MAX_CACHED_CHARACTERS) break;
      this.#pages.delete(oldest);
      this.#cost -= cost;
    }
    this.#pages.set(hash, entry);
    return entry.names;
  }
}
