import type { Block, Outline } from './outline.ts';

/** How much of a box's score passes to each box inside it, for the near weight and the far one. */
export const NEAR_DECAY = 0.5;
export const FAR_DECAY = 0.95;

/** By a word's hash: its weights as a name of a box, near and far, as a name of an inline element, and as text. */
export type Vocabulary = ReadonlyMap<number, readonly [near: number, far: number, inline: number, text: number]>;

/** For each block, how much its words speak for main content. */
export interface WordScores {
  near: number;
  far: number;
  /** The score of the box around it that speaks least for content, and of the one that speaks most. */
  lowest: number;
  highest: number;
  inline: number;
  text: number;
  /** The share of its words that have a weight, which is low in a language that the model has not seen. */
  known: number;
}

/** A link in a menu, by the names around it. Half of a page's blocks are such, and need not be put to the trees. */
export const isSurelyBoilerplate = ({ near, far, inline }: WordScores, { linked, length }: Block): boolean =>
  near + far + inline < (linked === length ? -3 : -5);

/** Long lists of names would otherwise outweigh short ones. */
export const scaleOf = (words: readonly number[]): number => 1 / Math.sqrt(words.length || 1);

export function wordScores({ boxes, blocks }: Outline, vocabulary: Vocabulary): WordScores[] {
  const top = { near: 0, far: 0, lowest: 0, highest: 0 };
  const paths: (typeof top)[] = [];
  for (const { names, parent } of boxes) {
    let near = 0;
    let far = 0;
    for (const word of names) {
      const weights = vocabulary.get(word);
      if (!weights) continue;
      near += weights[0];
      far += weights[1];
    }
    const scale = scaleOf(names);
    const outer = (parent && paths[parent.index]) ?? top;
    paths.push({
      near: near * scale + outer.near * NEAR_DECAY,
      far: far * scale + outer.far * FAR_DECAY,
      lowest: Math.min(outer.lowest, far * scale),
      highest: Math.max(outer.highest, far * scale),
    });
  }
  return blocks.map(({ box, names, words }) => {
    const { near, far, lowest, highest } = paths[box.index] ?? top;
    let inline = 0;
    let text = 0;
    let known = 0;
    for (const word of names) inline += vocabulary.get(word)?.[2] ?? 0;
    for (const word of words) {
      const weight = vocabulary.get(word)?.[3] ?? 0;
      text += weight;
      if (weight !== 0) known++;
    }
    inline *= scaleOf(names);
    text *= scaleOf(words);
    return { near, far, lowest, highest, inline, text, known: known / (words.length || 1) };
  });
}
