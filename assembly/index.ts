// AssemblyScript, built into dist/parse/html/core.wasm. src/parse/html/wasm-scanner.ts uses these exports.
export { hashesAt, reserve, runsAt, SOURCE, textAt } from './memory';
export { SLOTS, SYMBOLS, TRAITS, TRIE } from './names';
export { runCount, spacingHash } from './page-text';
export { nextMeta, startPrescan } from './prescan';
export { scanHtml, scanPlainText } from './scanner';
export { hashShingles } from './shingles';
export { MINIMA, SKETCH, sketchShingles } from './sketch';
export { VALUES } from './tag-reader';
