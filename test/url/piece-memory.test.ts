import { expect, test } from 'vitest';
import { readPage } from '../../src/parse/read-page.ts';
import { TrapDetector } from '../../src/url/traps/trap-detector.ts';
import { at } from './at.ts';
import { drawing, prose, shinglesOf } from './simulated-crawl.ts';

const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const PRODUCTS = times(2000, (i) => `<li><a href="/p/${i}">${prose(`name${i}`, 2)}</a> ${prose(i, 40)}<p>${i}.99`);

let pagesRead = 0;

function isRearranged(detector, html, path = '/shop?sort=1&size=2') {
  // The shingles are always new, so that only the pieces decide.
  const shingles = shinglesOf(prose(pagesRead++));
  const { pieces } = readPage(Buffer.from(html), 'html', null);
  const page = { target: at(path), foundOn: null, links: [], pieces, shingles, steadyShingles: () => shingles };
  return detector.analyzePage(page, 100).hasNoNewText;
}

test('a large catalogue is known in any order, also after the host was released', () => {
  const first = new TrapDetector();
  const pages = times(100, (i) => PRODUCTS.slice(i * 20, i * 20 + 20).join(''));
  expect(pages.map((html) => isRearranged(first, html))).not.toContain(true);

  const next = new TrapDetector(JSON.parse(JSON.stringify(first.save())));
  const draw = drawing('order');
  const shuffled = () => times(20, () => PRODUCTS[draw(PRODUCTS.length)]).join('');
  expect(times(20, () => isRearranged(next, shuffled()))).not.toContain(false);
  expect(isRearranged(next, shuffled(), '/shop?page=2')).toBe(false);
});

test.each([
  ['a table of the same few numbers', (draw) => `<table>${times(40, () => `<td>${draw(50)}`).join('')}</table>`],
  ['a line without spaces', (draw) => `<p>${String.fromCodePoint(...times(30, () => 0x4e00 + draw(2000)))}`],
])('%s is no rearrangement', (_, page) => {
  const [detector, draw] = [new TrapDetector(), drawing('cells')];
  expect(times(50, () => isRearranged(detector, page(draw)))).not.toContain(true);
});
