import { readPage } from '../../src/parse/read-page.ts';

/** Text whose characters stand for single bytes. */
export const bytes = (text: string) => Buffer.from(text, 'latin1');

export const read = (markup: string) => readPage(Buffer.from(markup), 'html', 'text/html; charset=utf-8');

/** Made-up words, different for each seed. */
export function words(seed: number, count: number) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  const letter = () => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    return String.fromCharCode(97 + ((state >>> 16) % 26));
  };
  return Array.from({ length: count }, () => Array.from({ length: 6 }, letter).join('')).join(' ');
}
