// Scores the choice of main content beside Readability and Defuddle, which it installs in ~/.cache if they are named.
// Usage: node bench/main-content.mjs FOLDER [--tools treadlight,readability,defuddle] [--every N] [--held-out]
// scripts/main-content/dataset.mjs describes FOLDER. Only --held-out scores the sites that no tuning may look at.
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { forEachSection, textOf } from '../dist/parse/dom/tree.js';
import { toMarkdown } from '../dist/parse/markdown/markdown.js';
import { isNews, mean, overlap, printScores, readPages, wordsOf } from '../scripts/main-content/dataset.mjs';
import { installPeer, PEERS_HOME } from './tools.mjs';

const require = createRequire(join(PEERS_HOME, 'package.json'));
// Not the page's own address, so that no tool has a rule for its site.
const URL_OF_PAGE = 'http://127.0.0.1/page';

function peer(name) {
  if (!existsSync(join(PEERS_HOME, 'node_modules', name))) installPeer(name);
  return require(name);
}

/** What a reader sees of Markdown: no images, link targets, fence labels or tags. */
const shownOfMarkdown = (markdown) =>
  markdown
    .replace(/(?:!\[(?:\\.|[^\]\\])*)?\]\((?:\\.|[^)\\])*\)/g, ' ')
    .replace(/^\s*```+\w.*$|<br\s*\/?>/gm, ' ')
    .replace(/\\(.)/g, '$1');

function shownOfHtml(html) {
  let text = '';
  forEachSection(html, {}, ({ root }) => {
    text += textOf(root);
  });
  return text;
}

/** Each gives the function that is timed, and the one that turns its result into text. */
const TOOLS = {
  treadlight: () => [(html) => toMarkdown(html, URL_OF_PAGE), shownOfMarkdown],
  readability() {
    const [{ Readability }, { parseHTML }] = [peer('@mozilla/readability'), peer('linkedom')];
    return [(html) => new Readability(parseHTML(html).document).parse()?.content, shownOfHtml];
  },
  defuddle() {
    const [Defuddle, { parseHTML }] = [peer('defuddle'), peer('linkedom')];
    // `parse` never fetches, unlike `parseAsync`.
    return [(html) => new Defuddle(parseHTML(html).document, { url: URL_OF_PAGE }).parse().content, shownOfHtml];
  },
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    tools: { type: 'string', default: 'treadlight,readability' },
    every: { type: 'string', default: '1' },
    'held-out': { type: 'boolean' },
  },
});
const names = values.tools.split(',');
if (positionals.length !== 1 || !names.every((name) => Object.hasOwn(TOOLS, name)) || !(Number(values.every) >= 1)) {
  console.error(`Usage: node bench/main-content.mjs FOLDER [--tools ${Object.keys(TOOLS)}] [--every N] [--held-out]`);
  process.exit(2);
}

const runs = names.map((name) => ({ name, tool: TOOLS[name](), scored: [], failures: 0 }));
let seen = 0;
for (const page of readPages(positionals[0])) {
  if ((page.heldOut && !values['held-out']) || seen++ % Number(values.every) !== 0) continue;
  for (const run of runs) {
    const [extract, shown] = run.tool;
    const before = process.cpuUsage();
    let result;
    try {
      result = extract(page.html);
    } catch {
      run.failures++;
    }
    const { user, system } = process.cpuUsage(before);
    const scores = overlap(wordsOf(shown(result ?? '')), wordsOf(page.content ?? ''));
    run.scored.push({
      type: page.type,
      isNews: isNews(page),
      heldOut: page.heldOut,
      ms: (user + system) / 1000,
      ...scores,
    });
  }
}

for (const { name, scored, failures } of runs) {
  console.log(
    `\n${name}: ${mean(scored.map(({ ms }) => ms)).toFixed(1)} ms of CPU a page, and an error on ${failures} pages`,
  );
  console.log('Tuning sites');
  printScores(scored.filter(({ heldOut }) => !heldOut));
  if (!values['held-out']) continue;
  console.log('All sites');
  printScores(scored);
  console.log('Held-out sites');
  printScores(scored.filter(({ heldOut }) => heldOut));
}
