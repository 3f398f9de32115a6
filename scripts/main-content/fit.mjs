import { blockFeatures } from '../../dist/parse/main-content/features.js';
import { writeRow } from '../../dist/parse/main-content/model.js';
import { isSurelyBoilerplate, wordScores } from '../../dist/parse/main-content/word-scores.js';
import { binned, boost, sigmoid } from './boost.mjs';
import { chooseWords, learnVocabulary } from './vocabulary.mjs';

const FOLDS = [0, 1, 2, 3];
// model.ts walks the trees in fours.
const TREES = { trees: 88, depth: 5, rate: 0.13, smoothing: 3, minWeight: 1, sample: 12_000, featureShare: 0.35 };

const foldOf = ({ lot }) => lot % FOLDS.length;

/** A row for each block that is put to the trees. */
function rowsOf(page, vocabulary) {
  const scores = wordScores(page.layout, vocabulary);
  const featuresAt = blockFeatures(page.layout, page.hints, scores);
  return page.layout.blocks.flatMap((block, at) =>
    isSurelyBoilerplate(scores[at], block) ? [] : { page, at, features: featuresAt(at) },
  );
}

/** Gives the model, and for each page the chances that its blocks got from a model that had not seen its site. */
export function fit(pages) {
  const originals = pages.filter((page) => !page.disguise);
  const words = chooseWords(originals);
  const vocabularyWithout = (fold) =>
    learnVocabulary(
      originals.filter((page) => foldOf(page) !== fold),
      words,
    );
  // The trees learn from the scores of words on sites that those scores have not seen, as they will be on a new page.
  const vocabularies = FOLDS.map(vocabularyWithout);
  const rows = pages.flatMap((page) => rowsOf(page, vocabularies[foldOf(page)]));

  const width = rows[0].features.flat().length;
  const values = new Float32Array(rows.length * width);
  rows.reduce((at, { features }) => writeRow(features, values, at), 0);
  const labels = Float64Array.from(rows, ({ page, at }) => page.labels[at]);
  const weightsWithout = (fold) =>
    Float64Array.from(rows, ({ page, at }) => (foldOf(page) === fold ? 0 : page.weights[at]));
  const weights = weightsWithout(undefined);
  const table = binned(values, width, weights);

  const runs = FOLDS.map((fold) => boost(table, labels, weightsWithout(fold), TREES));
  const chances = new Map(pages.map((page) => [page, page.labels.map(() => 0)]));
  for (const [row, { page, at }] of rows.entries()) chances.get(page)[at] = sigmoid(runs[foldOf(page)].scores[row]);
  return {
    vocabulary: vocabularyWithout(undefined),
    trees: boost(table, labels, weights, TREES).trees,
    chances: [...chances.values()],
  };
}
