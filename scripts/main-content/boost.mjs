// Gradient-boosted trees with the logistic loss, over features that are binned by their quantiles.
const BINS = 32;

export const sigmoid = (score) => 1 / (1 + Math.exp(-score));

/** The same numbers on every run, so that the same data gives the same model. */
export function seededRandom(seed = 1) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

/** `values` has a row of `width` features for each block. A value's bin is the number of cuts that it exceeds. */
export function binned(values, width, weights) {
  const rows = values.length / width;
  const step = weights.reduce((sum, weight) => sum + weight, 0) / 8000;
  const sample = [];
  for (let row = 0, due = 0; row < rows; row++) for (due += weights[row]; due > step; due -= step) sample.push(row);
  const cuts = Array.from({ length: width }, (_, feature) => {
    const sorted = Float32Array.from(sample, (row) => values[row * width + feature]).sort();
    const quantiles = Array.from(
      { length: BINS - 1 },
      (_, at) => sorted[Math.floor(((at + 0.5) * sorted.length) / (BINS - 1))],
    );
    // The nudge keeps a common value such as 1/3 off the cut, where rounding would decide its side.
    return Float64Array.from(new Set(quantiles.map((cut) => Number((Number(cut.toPrecision(3)) + 1e-6).toFixed(6)))));
  });
  const bins = new Uint8Array(values.length);
  for (let at = 0; at < values.length; at++) {
    const [own, value] = [cuts[at % width], values[at]];
    let low = 0;
    for (let high = own.length; low < high; ) {
      const middle = (low + high) >> 1;
      if (value > own[middle]) low = middle + 1;
      else high = middle;
    }
    bins[at] = low;
  }
  return { bins, cuts, width, rows };
}

function histogram({ bins, width }, rows, features, gradients, hessians) {
  const sums = new Float64Array(features.length * BINS * 2);
  for (const row of rows) {
    const [gradient, hessian, start] = [gradients[row], hessians[row], row * width];
    for (let at = 0; at < features.length; at++) {
      const slot = (at * BINS + bins[start + features[at]]) * 2;
      sums[slot] += gradient;
      sums[slot + 1] += hessian;
    }
  }
  return sums;
}

/** A full tree in heap order: node `n` has the children `2n + 1` and `2n + 2`. */
function growTree(data, sample, features, gradients, hessians, { depth, rate, smoothing, minWeight }) {
  const inner = 2 ** depth - 1;
  const tree = {
    features: new Uint16Array(inner),
    bins: new Uint8Array(inner).fill(BINS),
    leaves: new Float64Array(inner + 1),
  };
  const worth = (gradient, hessian) => gradient ** 2 / (hessian + smoothing);
  const grow = (node, rows, sums) => {
    let [gradient, hessian] = [0, 0];
    for (const row of rows) {
      gradient += gradients[row];
      hessian += hessians[row];
    }
    if (node >= inner) {
      tree.leaves[node - inner] = Number(((-rate * gradient) / (hessian + smoothing)).toFixed(3));
      return;
    }
    let best = worth(gradient, hessian);
    for (let at = 0; at < features.length; at++) {
      for (let bin = 0, g = 0, h = 0; bin < data.cuts[features[at]].length; bin++) {
        g += sums[(at * BINS + bin) * 2];
        h += sums[(at * BINS + bin) * 2 + 1];
        const gain = worth(g, h) + worth(gradient - g, hessian - h);
        if (gain > best && h >= minWeight && hessian - h >= minWeight) {
          [best, tree.features[node], tree.bins[node]] = [gain, features[at], bin];
        }
      }
    }
    const sides = [[], []];
    for (const row of rows)
      sides[Number(data.bins[row * data.width + tree.features[node]] > tree.bins[node])].push(row);
    const small = Number(sides[1].length < sides[0].length);
    const own = 2 * node + 1 < inner ? histogram(data, sides[small], features, gradients, hessians) : undefined;
    if (own) for (let at = 0; at < own.length; at++) sums[at] -= own[at];
    grow(2 * node + 1 + small, sides[small], own);
    grow(2 * node + 2 - small, sides[1 - small], sums);
  };
  grow(0, sample, histogram(data, sample, features, gradients, hessians));
  return tree;
}

/** Fits trees to the rows whose weight is above 0, and gives them with the score of every row. */
export function boost(data, labels, weights, options) {
  const { bins, width, rows } = data;
  const random = seededRandom();
  const scores = new Float64Array(rows);
  const [gradients, hessians] = [new Float64Array(rows), new Float64Array(rows)];
  const trees = [];
  while (trees.length < options.trees) {
    let total = 0;
    for (let row = 0; row < rows; row++) {
      if (weights[row] === 0) continue;
      const chance = sigmoid(scores[row]);
      gradients[row] = (chance - labels[row]) * weights[row];
      hessians[row] = chance * (1 - chance) * weights[row];
      total += Math.abs(gradients[row]) + hessians[row];
    }
    // Rows are drawn by how much they matter, and scaled up to stand for those that are not drawn.
    const sample = [];
    for (let row = 0; row < rows; row++) {
      const odds = ((Math.abs(gradients[row]) + hessians[row]) * options.sample) / total;
      if (odds === 0 || random() >= odds) continue;
      gradients[row] /= Math.min(1, odds);
      hessians[row] /= Math.min(1, odds);
      sample.push(row);
    }
    const features = Int32Array.from({ length: width }, (_, at) => at).filter(() => random() < options.featureShare);
    const tree = growTree(data, sample, features, gradients, hessians, options);
    const inner = tree.features.length;
    for (let row = 0; row < rows; row++) {
      let node = 0;
      while (node < inner) node = 2 * node + 1 + ((tree.bins[node] - bins[row * width + tree.features[node]]) >>> 31);
      scores[row] += tree.leaves[node - inner];
    }
    trees.push(tree);
  }
  const written = trees.map((tree) => ({
    features: [...tree.features],
    cuts: [...tree.bins].map((bin, node) => data.cuts[tree.features[node]][bin] ?? 1e30),
    leaves: [...tree.leaves],
  }));
  return { trees: written, scores };
}
