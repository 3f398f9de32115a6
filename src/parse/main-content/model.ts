// Boosted trees give each block its chance of being main content.
// scripts/main-content/train.mjs writes model.json, which credits the pages that it was trained on.
import { readFileSync } from 'node:fs';
import { blockFeatures, type Features, type Layout } from './features.ts';
import type { PageHints } from './hints.ts';
import type { Block } from './outline.ts';
import { isSurelyBoilerplate, type Vocabulary, type WordScores, wordScores } from './word-scores.ts';
import { hashOf } from './words.ts';

/** A full tree in heap order: from node `n`, a feature above the cut leads to `2n + 2`, and any other to `2n + 1`. */
interface Tree {
  features: number[];
  cuts: number[];
  leaves: number[];
}

interface ModelFile {
  words: [word: string, near: number, far: number, inline: number, text: number][];
  trees: Tree[];
}

const MAX_FEATURES = 256;

/** Trees of one depth, in flat arrays. Their number is a multiple of four. */
class Forest {
  private readonly features: Uint8Array;
  private readonly cuts: Float64Array;
  private readonly leaves: Float64Array;
  private readonly inner: number;

  constructor(trees: readonly Tree[]) {
    this.features = Uint8Array.from(trees.flatMap((tree) => tree.features));
    this.cuts = Float64Array.from(trees.flatMap((tree) => tree.cuts));
    this.leaves = Float64Array.from(trees.flatMap((tree) => tree.leaves));
    this.inner = this.features.length / trees.length;
  }

  /** Walks four trees side by side, since each step in one tree must wait for the step before. */
  score(row: Float32Array): number {
    const { features, cuts, leaves, inner } = this;
    const step = (start: number, node: number): number =>
      2 * node + 1 + +((row[features[start + node] as number] as number) > (cuts[start + node] as number));
    let score = 0;
    for (let start = 0, leaf = -inner; start < features.length; start += 4 * inner, leaf += 4 * (inner + 1)) {
      let a = 0;
      let b = 0;
      let c = 0;
      let d = 0;
      while (a < inner) {
        a = step(start, a);
        b = step(start + inner, b);
        c = step(start + 2 * inner, c);
        d = step(start + 3 * inner, d);
      }
      score += (leaves[leaf + a] as number) + (leaves[leaf + inner + 1 + b] as number);
      score += (leaves[leaf + 2 * (inner + 1) + c] as number) + (leaves[leaf + 3 * (inner + 1) + d] as number);
    }
    return score;
  }
}

let model: { vocabulary: Vocabulary; forest: Forest } | undefined;

function load(): NonNullable<typeof model> {
  const file: ModelFile = JSON.parse(readFileSync(new URL('./model.json', import.meta.url), 'utf8'));
  const vocabulary = new Map(file.words.map(([word, ...weights]) => [hashOf(word), weights]));
  return { vocabulary, forest: new Forest(file.trees) };
}

/** Writes the parts one after the other from `start`, and gives the place after them. */
export function writeRow(parts: Features, row: Float32Array, start: number): number {
  let at = start;
  for (const part of parts) for (let each = 0; each < part.length; each++) row[at++] = part[each] as number;
  return at;
}

/** For each block, its chance of being main content. */
export function contentChances(layout: Layout, hints: PageHints): number[] {
  model ??= load();
  const { vocabulary, forest } = model;
  const row = new Float32Array(MAX_FEATURES);
  const scores = wordScores(layout, vocabulary);
  const featuresAt = blockFeatures(layout, hints, scores);
  const chances = new Float64Array(scores.length);
  for (let at = 0; at < chances.length; at++) {
    if (isSurelyBoilerplate(scores[at] as WordScores, layout.blocks[at] as Block)) continue;
    writeRow(featuresAt(at), row, 0);
    chances[at] = 1 / (1 + Math.exp(-forest.score(row)));
  }
  return [...chances];
}
