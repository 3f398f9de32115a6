import { hash } from 'node:crypto';
import { hasNoNewText, skipIfTrap } from '../../src/engine/visit/traps.ts';
import { readPage } from '../../src/parse/read-page.ts';
import { FLAG } from '../../src/policy/candidate.ts';
import { parseUrl } from '../../src/url/parse-url.ts';
import { TrapDetector } from '../../src/url/traps/trap-detector.ts';
import { at } from './at.ts';

function mix(number) {
  const once = Math.imul(number ^ (number >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return (twice ^ (twice >>> 16)) >>> 0;
}

export function shinglesOf(text) {
  const words = (text.match(/\w+/g) ?? []).map((word) => {
    let sum = 0;
    for (let i = 0; i < word.length; i++) sum = mix(sum + word.charCodeAt(i));
    return sum;
  });
  return Uint32Array.from(words.slice(2), (word, i) => mix(mix(mix(words[i]) + words[i + 1]) + word));
}

/** Numbers below a bound, the same ones for the same key. */
export function drawing(key) {
  let state = hash('md5', String(key), 'buffer').readUInt32LE();
  return (below) => mix(++state) % below;
}

export function prose(key, words = 40) {
  const draw = drawing(key);
  return Array.from({ length: words }, () =>
    draw(2 ** 30)
      .toString(26)
      .replace(/\d/g, (d) => 'qrstuvwxyz'[d]),
  ).join(' ');
}

/** Crawls `site` (a path to its text and links) breadth-first from `/`, using a judge as the engine does. */
export function crawl(site, releaseEvery, limit = 6000) {
  let detector = new TrapDetector();
  const weak = new Map([['/', false]]);
  const fetched = [];
  const cuts = [];
  for (const path of weak.keys()) {
    const target = at(path);
    if (weak.get(path) && detector.blockingPattern(target)) continue;
    if (fetched.push(path) >= limit) break;
    const [text, links] = site(path);
    const { hasNoNewText, blocked } =
      path === '/'
        ? { hasNoNewText: false, blocked: null }
        : detector.observe(target, shinglesOf(text), fetched.length);
    if (blocked) cuts.push(blocked);
    for (const link of links) weak.set(link, hasNoNewText && weak.get(link) !== false);
    if (fetched.length % releaseEvery === 0)
      detector = new TrapDetector(JSON.parse(JSON.stringify(detector.save() ?? null)) ?? undefined);
  }
  return { fetched, cuts, detector };
}

/** Crawls `site` (a path to its HTML, or to nothing) breadth-first from `/`, with the engine's own trap rules. */
export function crawlHtml(site, releaseEvery, limit) {
  const worker = { rules: { mayBeTrap: () => true }, commitBuffer: { entries: { traps: [] } } };
  const host = { name: 'a.test', traps: new TrapDetector(), counts: { fetched: 0 }, touch() {} };
  const seed = { target: at('/'), foundOn: null, flags: 0, kind: 'page', contentHash: null };
  const tasks = new Map([[seed.target.key, { ...seed, seed: true }]]);
  const fetched = [];
  const cut = [];
  for (const task of tasks.values()) {
    const { path, url } = task.target;
    const rejection = skipIfTrap(worker, host, task);
    if (rejection) cut.push({ path, ...rejection });
    if (rejection) continue;
    host.counts.fetched = fetched.push(path);
    if (fetched.length >= limit) break;
    const facts = readPage(Buffer.from(site(path) ?? ''), 'html', null);
    const flags = hasNoNewText(host, task, facts) ? FLAG.weak : 0;
    for (const target of facts.links.map((link) => parseUrl(link, url))) {
      if (target?.origin !== seed.target.origin) continue;
      const known = tasks.get(target.key);
      if (known) known.flags &= flags;
      else tasks.set(target.key, { ...seed, target, foundOn: url, flags });
    }
    if (fetched.length % releaseEvery === 0)
      host.traps = new TrapDetector(JSON.parse(JSON.stringify(host.traps.save() ?? null)) ?? undefined);
  }
  return {
    fetched,
    cut,
    patterns: worker.commitBuffer.entries.traps.map(({ pattern }) => pattern),
    detector: host.traps,
  };
}
