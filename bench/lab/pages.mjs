// Deterministic pages for the lab web: 100 links each, no two alike, and about 100 KB of HTML with ten sections.
// A page is spliced from blocks that were deflated once, so serving it costs far less than crawling it.
import { constants, crc32, deflateRawSync } from 'node:zlib';

const GZIP_HEADER = Buffer.from([0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3]);
const FINAL_BLOCK = Buffer.from([1, 0, 0, 0xff, 0xff]);

function random(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return (below) => {
    state = (state + 0x6d2b79f5) | 0;
    let x = Math.imul(state ^ (state >>> 15), 1 | state);
    x ^= x + Math.imul(x ^ (x >>> 7), 61 | x);
    return Math.floor((((x ^ (x >>> 14)) >>> 0) / 2 ** 32) * below);
  };
}

function packed(text) {
  const plain = Buffer.from(text);
  return { plain, deflated: deflateRawSync(plain, { finishFlush: constants.Z_FULL_FLUSH }) };
}

function stored(text) {
  const plain = Buffer.from(text);
  const header = Buffer.alloc(5);
  header.writeUInt16LE(plain.length, 1);
  header.writeUInt16LE(~plain.length & 0xffff, 3);
  return { plain, deflated: Buffer.concat([header, plain]) };
}

const draw = random(7);
const SYLLABLES = 'ba be co da de fi go ha in jo ka li lo ma ne or pa qu ra re si so ta te un va wo ye st th é ü'.split(
  ' ',
);
const WORDS = Array.from({ length: 20_000 }, () =>
  Array.from({ length: 1 + draw(4) }, () => SYLLABLES[draw(draw(8) ? 30 : 32)]).join(''),
);
// Log-uniform ranks give word frequencies close to Zipf's law.
const words = (pick, count) =>
  Array.from({ length: count }, () => WORDS[Math.floor(WORDS.length ** (pick(1e6) / 1e6)) - 1]).join(' ');

const card = () =>
  `<div class="card card--${draw(9)} col-md-${draw(12)} flex items-center gap-${draw(6)}" data-id="${draw(1e9)}">` +
  `<div class="card__body"><h3 class="card__title">${words(draw, 4)}</h3>\n` +
  `<p>${words(draw, 14)} <em>${words(draw, 2)}</em> &amp; ${words(draw, 10)}.</p>\n` +
  `<svg viewBox="0 0 24 24" aria-hidden="true"><path d="M${draw(24)} ${draw(24)}l${draw(9)}.${draw(99)} ${draw(9)}z"/></svg>` +
  `<ul class="tags"><li><span class="tag">${words(draw, 1)}</span></li><li><span class="tag">${words(draw, 1)}</span></li></ul></div></div>\n`;
const record = () => ({ id: draw(1e9), slug: words(draw, 3), visible: true, html: `<b>${words(draw, 5)}</b>` });

const SECTIONS = Array.from({ length: 1000 }, () =>
  packed(`<section>${Array.from({ length: 12 }, card).join('')}</section>\n`),
);
const SCRIPTS = Array.from({ length: 50 }, () =>
  packed(`<script>window.state=${JSON.stringify(Array.from({ length: 260 }, record))}</script>\n`),
);

/** A word that some pages have and most lack. */
export const SEARCH_WORD = WORDS[15_000];

export const pagePath = (page) =>
  page === 0 ? '/' : `/articles/${WORDS[page % 97].replace(/[^a-z]/g, 'e')}-${page}.html`;

/** The parts of one page. Every page of a host can be reached from its root. */
export function pageParts({ hosts, pages, sections, originOf }, host, page) {
  const pick = random(host * 1_000_003 + page);
  const link = (href) => `<li><a class="nav-link" href="${href}">${WORDS[pick(2000)]}</a></li>`;
  let links = link(`/private/${pick(50)}`) + link('#top') + link('mailto:owner@example.com');
  for (let i = 0; i < 60; i++) links += link(pagePath(i % pages));
  for (let i = 1; i <= 4; i++) links += link(pagePath((page * 4 + i) % pages));
  for (let i = 0; i < 23; i++) links += link(pagePath(pick(pages)));
  for (let i = 0; i < 10; i++) links += link(`${originOf(pick(hosts))}${pagePath(pick(pages))}`);
  return [
    stored(
      `<!doctype html><html lang="en"><head><meta charset="utf-8"><title>Page ${page} of host ${host}</title>` +
        `<meta name="description" content="${words(pick, 16)}"></head><body><nav><ul>${links}</ul></nav><main>`,
    ),
    ...Array.from({ length: sections }, () => SECTIONS[pick(SECTIONS.length)]),
    SCRIPTS[pick(SCRIPTS.length)],
    stored(`</main><footer>${words(pick, 8)}</footer></body></html>`),
  ];
}

export const asPlain = (parts) => Buffer.concat(parts.map((part) => part.plain));

export function asGzip(parts) {
  const trailer = Buffer.alloc(8);
  trailer.writeUInt32LE(
    parts.reduce((crc, part) => crc32(part.plain, crc), 0),
    0,
  );
  trailer.writeUInt32LE(
    parts.reduce((size, part) => size + part.plain.length, 0),
    4,
  );
  return Buffer.concat([GZIP_HEADER, ...parts.map((part) => part.deflated), FINAL_BLOCK, trailer]);
}
