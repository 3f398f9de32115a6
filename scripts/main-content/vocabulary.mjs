// Learns the weight of each common word by logistic regression: once for the names in markup, and once for text.
import { FAR_DECAY, NEAR_DECAY, scaleOf, wordScores } from '../../dist/parse/main-content/word-scores.js';
import { seededRandom, sigmoid } from './boost.mjs';

/** A word must be on this many sites, so that the model learns nothing about one site. */
const MIN_SITES = { names: 12, text: 30 };
const ROUNDS = 4;
const RATE = 0.15;
/** Slows the first steps of each weight, which keeps those of rare words small. */
const DAMPING = 0.01;

function commonWords(pages, wordsOf, minSites) {
  const sites = new Map();
  for (const page of pages) {
    for (const word of new Set(wordsOf(page.layout))) sites.set(word, (sites.get(word) ?? new Set()).add(page.site));
  }
  return new Set([...sites.keys()].filter((word) => sites.get(word).size >= minSites));
}

export function chooseWords(pages) {
  return {
    names: commonWords(
      pages,
      ({ boxes, blocks }) => [...boxes, ...blocks].flatMap(({ names }) => names),
      MIN_SITES.names,
    ),
    text: commonWords(pages, ({ blocks }) => blocks.flatMap(({ words }) => words), MIN_SITES.text),
  };
}

export function learnVocabulary(pages, { names, text }) {
  const words = [...new Set([...names, ...text])];
  const vocabulary = new Map(words.map((word) => [word, [0.0, 0.0, 0.0, 0.0]]));
  const slots = (among) => new Map(words.flatMap((word, at) => (among.has(word) ? [[word, at * 4]] : [])));
  const [nameSlots, textSlots] = [slots(names), slots(text)];
  const rows = [...vocabulary.values()];
  const gradients = new Float64Array(words.length * 4);
  const squares = new Float64Array(words.length * 4).fill(DAMPING);
  const blame = (list, slotOf, column, error) => {
    const share = error * scaleOf(list);
    for (const word of list) {
      const slot = slotOf.get(word);
      if (slot !== undefined) gradients[slot + column] += share;
    }
  };
  const random = seededRandom();
  for (let round = 0; round < ROUNDS; round++) {
    const order = pages.map((page) => [random(), page]).sort(([a], [b]) => a - b);
    for (const [, { layout, labels, weights }] of order) {
      const [near, far] = [new Float64Array(layout.boxes.length), new Float64Array(layout.boxes.length)];
      wordScores(layout, vocabulary).forEach((score, at) => {
        const block = layout.blocks[at];
        const error = (sigmoid(score.near + score.far + score.inline) - labels[at]) * weights[at];
        near[block.box.index] += error;
        far[block.box.index] += error;
        blame(block.names, nameSlots, 2, error);
        blame(block.words, textSlots, 3, (sigmoid(score.text) - labels[at]) * weights[at]);
      });
      for (const { index, parent, names: own } of layout.boxes.slice(1).reverse()) {
        blame(own, nameSlots, 0, near[index]);
        blame(own, nameSlots, 1, far[index]);
        near[parent.index] += near[index] * NEAR_DECAY;
        far[parent.index] += far[index] * FAR_DECAY;
      }
      for (let slot = 0; slot < gradients.length; slot++) {
        if (gradients[slot] === 0) continue;
        squares[slot] += gradients[slot] ** 2;
        rows[slot >> 2][slot & 3] -= (RATE * gradients[slot]) / Math.sqrt(squares[slot]);
        gradients[slot] = 0;
      }
    }
  }
  return vocabulary;
}
