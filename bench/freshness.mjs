// Compares adaptive and uniform revisits on a simulated clock: node bench/freshness.mjs [PAGES]
// Each page changes at random (Poisson) at its own rate. Freshness is the share of time that a copy is current.
import { planRevisit } from '../dist/policy/revisit.js';

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const END = 90 * DAY;
const pageCount = Number(process.argv[2] ?? 5000);

/** Each band is a share of the pages, and the range of their mean times between changes, in days. */
// biome-ignore format: a table
const MIXES = {
  'hourly to yearly': [[1, 1 / 24, 365]],
  'general web': [[0.23, 1 / 24, 1], [0.15, 1, 7], [0.16, 7, 30], [0.16, 30, 120], [0.3, 120, 2000]],
  'mostly static': [[0.05, 1 / 24, 1], [0.15, 1, 30], [0.8, 120, 2000]],
  'half change daily or faster': [[0.5, 1 / 24, 1], [0.2, 1, 14], [0.3, 120, 2000]],
  'daily to quarterly': [[1, 1, 100]],
};

let seed = 20_261;
function random() {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed / 2_147_483_647;
}

/** Pages are first fetched over a week, so that no interval gains by how it divides the 90 days. */
function makePage(shortest, longest) {
  const meanGap = DAY * shortest * (longest / shortest) ** random();
  const foundAt = random() * 7 * DAY;
  const changes = [];
  for (let at = foundAt; at < END; changes.push(at)) at -= meanGap * Math.log(random());
  return { foundAt, changes };
}

/** `policy(state, observation)` plans each next visit, as `planRevisit` does. */
function simulate(pages, policy) {
  let [fetches, freshness] = [0, 0];
  for (const { foundAt, changes } of pages) {
    let [state, observation, next, freshMs] = [null, null, 0, 0];
    for (let at = foundAt; at < END; fetches++) {
      const plan = policy(state, observation);
      while (changes[next] <= at) next++;
      freshMs += Math.min(changes[next], at + plan.intervalMs, END) - at;
      at += plan.intervalMs;
      state = plan.state;
      observation = { changed: changes[next] <= at, elapsedMs: plan.intervalMs };
    }
    freshness += freshMs / (END - foundAt) / pages.length;
  }
  return { fetches, freshness };
}

/** The longest uniform interval that makes at least as many fetches. */
function uniformWith(pages, fetches) {
  const fetchesAt = (ms) => pages.reduce((sum, { foundAt }) => sum + Math.ceil((END - foundAt) / ms), 0);
  let [low, high] = [HOUR, END];
  while (high - low > 1) {
    const middle = (low + high) / 2;
    if (fetchesAt(middle) >= fetches) low = middle;
    else high = middle;
  }
  return simulate(pages, () => ({ state: null, intervalMs: low }));
}

/** Halves the interval at each change, which is what chasing the fastest pages comes to. */
const chasing = (settings) => (state, observation) => {
  const wanted = observation ? state * (observation.changed ? 0.5 : 1.5) : settings.revisit;
  const intervalMs = Math.min(settings.maxRevisit, Math.max(settings.minRevisit, wanted));
  return { state: intervalMs, intervalMs };
};

const percent = ({ freshness }) => `${(100 * freshness).toFixed(1)}%`;
const lead = (a, b) => (100 * (a.freshness - b.freshness)).toFixed(1);

console.log(
  '| Pages | `--revisit` | Fetches, adaptive | Fetches, uniform | Adaptive | Uniform | Lead | Lead of chasing |',
);
console.log('|---|---|---|---|---|---|---|---|');
for (const [name, bands] of Object.entries(MIXES)) {
  const pages = bands.flatMap(([share, ...range]) =>
    Array.from({ length: share * pageCount }, () => makePage(...range)),
  );
  for (const days of [7, 2]) {
    const settings = { revisit: days * DAY, minRevisit: HOUR, maxRevisit: 30 * DAY };
    const adaptive = simulate(pages, (state, observation) => planRevisit(state, observation, 1, settings));
    const uniform = uniformWith(pages, adaptive.fetches);
    const chased = simulate(pages, chasing(settings));
    const figures = [adaptive.fetches, uniform.fetches, percent(adaptive), percent(uniform), lead(adaptive, uniform)];
    console.log(`| ${[name, `${days}d`, ...figures, lead(chased, uniformWith(pages, chased.fetches))].join(' | ')} |`);
    if (adaptive.freshness <= uniform.freshness) process.exitCode = 1;
  }
}
