import { createHash, type Hash } from 'node:crypto';
import { walkHtml } from '../../parse/dom/walk-html.ts';

const PARTS = ['links', 'media', 'JSON-LD', 'meta elements', 'white space in pre'] as const;
type Part = (typeof PARTS)[number];

const MEDIA = new Set(['img', 'source', 'video', 'audio']);

function hashParts(html: string): string[] {
  const hashes = Object.fromEntries(PARTS.map((part) => [part, createHash('sha256')])) as Record<Part, Hash>;
  let isJsonLd = false;
  let openPres = 0;
  walkHtml(html, {
    open(name, attributes) {
      const add = (part: Part, ...keys: string[]): void =>
        void hashes[part].update(JSON.stringify(keys.map((key) => attributes.get(key))));
      if (name === 'pre') openPres++;
      else if (name === 'script') isJsonLd = /ld\+json/i.test(attributes.get('type') ?? '');
      else if (name === 'a' || name === 'area') add('links', 'href');
      else if (MEDIA.has(name)) add('media', 'src', 'srcset', 'poster', 'alt');
      else if (name === 'meta' && (attributes.has('property') || attributes.has('itemprop'))) {
        add('meta elements', 'property', 'itemprop', 'content');
      }
    },
    text(text) {
      if (isJsonLd) hashes['JSON-LD'].update(text);
      else if (openPres > 0) hashes['white space in pre'].update(text);
    },
    close(name) {
      if (name === 'pre') openPres--;
      isJsonLd = false;
    },
  });
  return PARTS.map((part) => hashes[part].digest('hex'));
}

/** Names the parts that differ between two pages whose visible text is the same. */
export function differingParts(before: string, after: string): string[] {
  const [old, now] = [hashParts(before), hashParts(after)];
  return PARTS.filter((_, i) => old[i] !== now[i]);
}
