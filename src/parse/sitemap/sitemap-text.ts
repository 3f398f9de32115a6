import { MAX_URL_LENGTH } from '../../core/limits.ts';
import { addEntry, type SitemapEntries, type SitemapReader } from './sitemap-entries.ts';

export const URL_LINE = /^https?:\/\/[^\s<>"]+$/i;
const MAX_LINE_LENGTH = 2 * MAX_URL_LENGTH;

/** Reads a list with one URL a line, and passes over other lines. */
export class TextSitemapReader implements SitemapReader {
  readonly #found: SitemapEntries;
  #unfinished = '';

  constructor(found: SitemapEntries) {
    this.#found = found;
  }

  get recognised(): boolean {
    return this.#found.entries.length > 0;
  }

  write(text: string): void {
    const lines = (this.#unfinished + text).split(/[\r\n]+/);
    // An endless line keeps just enough of itself to be refused as too long.
    this.#unfinished = (lines.pop() ?? '').slice(0, MAX_LINE_LENGTH + 1);
    for (const line of lines) this.#read(line);
  }

  end(isWhole: boolean): void {
    if (isWhole) this.#read(this.#unfinished);
  }

  #read(line: string): void {
    const url = line.trim();
    if (URL_LINE.test(url)) addEntry(this.#found, line.length > MAX_LINE_LENGTH ? line : url, false);
  }
}
