// AssemblyScript, built into dist/parse/html/core.wasm. src/parse/html/core.ts is the other side of these exports.
export { hashesAt, reserve, runsAt, SOURCE, textAt } from './memory';
export { PLACES, SYMBOLS, TRAITS, TRIE } from './names';
export { runCount, spacingHash } from './page-text';
export { nextMeta, startPrescan } from './prescan';
export { scanHtml, scanPlainText } from './scanner';
export { hashShingles } from './shingles';
export { MINIMA, SKETCH, sketchShingles } from './sketch';
export { VALUES } from './tag-reader';
