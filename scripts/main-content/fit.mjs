import { blockFeatures } from '../../dist/parse/main-content/features.js';
import { writeRow } from '../../dist/parse/main-content/model.js';
import { isSurelyBoilerplate, wordScores } from '../../dist/parse/main-content/word-scores.js';
import { binned, boost, sigmoid } from './boost.mjs';
import { chooseWords, learnVocabulary } from './vocabulary.mjs';

const FOLDS = [0, 1, 2, 3];
// model.ts walks the trees in fours.
const TREES = { trees: 80, depth: 5, rate: 0.14, smoothing: 3, minWeight: 1, sample: 12_000, featureShare: 0.35 };

const foldOf = ({ lot }) => lot % FOLDS.length;

/** Gives the model, and for each page the chances that its blocks got from a model that had not seen its site. */
export function fit(pages) {
  const labels = Float64Array.from(pages.flatMap((page) => page.labels));
  const weights = Float64Array.from(pages.flatMap((page) => page.weights));
  const folds = Uint8Array.from(pages.flatMap((page) => page.labels.map(() => foldOf(page))));

  // The trees learn from the scores of words on sites that those scores have not seen, as they will be on a new page.
  const words = chooseWords(pages);
  const vocabularies = FOLDS.map((fold) =>
    learnVocabulary(
      pages.filter((page) => foldOf(page) !== fold),
      words,
    ),
  );
  const scores = pages.map((page) => wordScores(page.layout, vocabularies[foldOf(page)]));
  const features = pages.flatMap(({ layout, hints }, at) =>
    layout.blocks.map((_, block) => block).map(blockFeatures(layout, hints, scores[at])),
  );
  const width = features[0].flat().length;
  const values = new Float32Array(features.length * width);
  features.reduce((at, parts) => writeRow(parts, values, at), 0);
  const table = binned(values, width, weights);

  const runs = FOLDS.map((fold) =>
    boost(
      table,
      labels,
      weights.map((weight, row) => (folds[row] === fold ? 0 : weight)),
      TREES,
    ),
  );
  let row = 0;
  const chances = pages.map((page, at) =>
    page.layout.blocks.map((block, index) => {
      const chance = sigmoid(runs[foldOf(page)].scores[row++]);
      return isSurelyBoilerplate(scores[at][index], block) ? 0 : chance;
    }),
  );
  return { vocabulary: learnVocabulary(pages, words), trees: boost(table, labels, weights, TREES).trees, chances };
}
