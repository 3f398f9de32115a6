import { hash } from 'node:crypto';
import { mediaTypeOf } from '../../core/content-type.ts';
import type { CrawlRecord } from '../../core/record.ts';
import { readOption, wholeNumber } from '../../core/settings/setting-values.ts';
import { decodeText } from '../../parse/charset.ts';
import { htmlReader, readerFor } from '../../parse/document-readers.ts';
import type { MarkdownOptions } from '../../parse/markdown/markdown.ts';
import { anchorFinder } from './heading-anchors.ts';
import { type Block, blocksOf, headingOf } from './markdown-blocks.ts';
import { splitSection } from './split-section.ts';
import type { Chunk, ChunkOptions } from './types.ts';

const DEFAULT_SIZE = 2000;
const MIN_SIZE = 20;

export type ChunkSource = Pick<CrawlRecord, 'url' | 'title' | 'contentType' | 'charset'> & { bytes: Buffer };

type Heading = { level: number; title: string; anchor: string | undefined };
/** The blocks between two headings, on one page. `headings` are those that it is under, from the outermost. */
type Section = { blocks: Block[]; headings: Heading[]; page: number };

export const chunkSizeOf = ({ chunkSize }: ChunkOptions): number =>
  readOption('--chunk-size', chunkSize ?? DEFAULT_SIZE, wholeNumber(MIN_SIZE));

/** A heading with nothing but a subheading under it joins that one's section. */
function sectionsOf(pages: readonly string[], anchorOf?: ReturnType<typeof anchorFinder>): Section[] {
  const sections: Section[] = [];
  let headings: Heading[] = [];
  for (const [page, markdown] of pages.entries()) {
    for (const block of blocksOf(markdown)) {
      const last = sections.at(-1);
      let goesOn = last?.page === page;
      if (block.kind === 'heading') {
        const { level, title } = headingOf(block);
        const outer = headings.filter((each) => each.level < level);
        goesOn &&= last?.blocks.at(-1)?.kind === 'heading' && outer.length === headings.length;
        headings = [...outer, { level, title, anchor: anchorOf?.(title, level) }];
      }
      if (last && goesOn) Object.assign(last, { headings }).blocks.push(block);
      else sections.push({ blocks: [block], headings, page });
    }
  }
  return sections;
}

/** The fragment of a route is a part of the page's address, and cannot give way to an anchor. */
function withFragment(url: string, fragment: string | undefined): string {
  if (fragment === undefined || url.includes('#')) return url;
  return Object.assign(new URL(url), { hash: `#${fragment}` }).href;
}

/** Null for a body that has no text of any kind, such as an image. */
export async function chunksOf(source: ChunkSource, size: number, options: MarkdownOptions): Promise<Chunk[] | null> {
  const { url, bytes } = source;
  const reader = readerFor(mediaTypeOf(source.contentType), bytes);
  if (!reader) return null;
  const document = { bytes, charset: source.charset ?? 'utf-8' };
  const pages = (await reader.pages?.(document, url, options)) ?? [await reader.markdown(document, url, options)];
  // The first release stored PDFs without their titles.
  const title = source.title ?? (reader.isBinary ? (await reader.parse(bytes, null)).title : null);
  const anchorOf = reader === htmlReader ? anchorFinder(decodeText(bytes, document.charset)) : undefined;
  const pageId = hash('sha256', url).slice(0, 16);
  const repeats = new Map<string, number>();
  return sectionsOf(pages, anchorOf).flatMap(({ blocks, headings, page }) => {
    const fragment = reader.pages ? `page=${page + 1}` : headings.findLast(({ anchor }) => anchor)?.anchor;
    const place = {
      url: withFragment(url, fragment),
      title,
      headings: headings.map((each) => each.title).filter(Boolean),
    };
    return splitSection(blocks, size).map((markdown) => {
      const repeat = repeats.get(markdown) ?? 0;
      repeats.set(markdown, repeat + 1);
      return { id: pageId + hash('sha256', `${repeat} ${markdown}`).slice(0, 16), ...place, markdown };
    });
  });
}
