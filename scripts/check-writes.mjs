// Checks who writes which table in src/ of the working directory, and that the kernel names no media or search.
import { readdirSync, readFileSync } from 'node:fs';
import ts from 'typescript';

/** The tables of each feature. Every other table is a core table, which only store/ writes. */
const OWNERS = {
  media: /^(media_|renditions$)/,
  capture: /^(exchanges$|asset_uses$|mirror_)/,
  search: /^search_/,
  feed: /^consumers$/,
  cycles: /^(schedules|firings)$/,
  history: /^archive_runs$/,
  complaints: /^purged_bodies$/,
};

/** Stands for an interpolated expression. */
const HOLE = '…';
const VERBS = [
  '(?:INSERT(?: OR \\w+)?|REPLACE|MERGE) INTO',
  '(?<!(?:DO|FOR|KEY)\\s+)UPDATE(?: OR \\w+)?',
  'DELETE FROM',
  'TRUNCATE(?: TABLE)?',
  '(?:ALTER|DROP) TABLE(?: IF EXISTS)?',
].map((verb) => verb.replaceAll(' ', '\\s+'));
const WRITE = new RegExp(`\\b(${VERBS.join('|')})\\s+(?:ONLY\\s+)?([\\w."${HOLE}]+|$)`, 'gi');
/** Tells SQL in lower case from a sentence such as "update the settings". */
const LOWER_CASE_SQL = /\b(update\s+\S+\s+set|insert\s+into)\s|^\s*delete\s+from\s/i;

/** The same words in other senses: PostgreSQL's setting, a URL's query and a MIME type. */
const OTHER_SENSES = /search[_ ]path|SearchParams|media ?type/gi;
const FEATURE_WORD = /(?<![a-z])(media|search)|Media|Search|(?<![A-Z])(MEDIA|SEARCH)/;

function textOf(node) {
  if (ts.isStringLiteralLike(node)) return node.text;
  if (!ts.isTemplateExpression(node)) return '';
  return [node.head, ...node.templateSpans.map(({ literal }) => literal)].map(({ text }) => text).join(HOLE);
}

function faultOf(table, feature) {
  const owner = Object.keys(OWNERS).find((name) => OWNERS[name].test(table));
  if (owner) return owner === feature ? null : `writes ${table}, which belongs to features/${owner}`;
  if (table === '' || table.includes(HOLE))
    return 'writes a table whose name is computed: spell it out, or move this to store/';
  return `writes the core table ${table}: move this to store/`;
}

function wrongWrites(path, source) {
  const file = ts.createSourceFile(path, source, ts.ScriptTarget.Latest);
  const feature = /^features\/([^/]+)\//.exec(path)?.[1];
  const faults = [];
  (function visit(node) {
    const text = textOf(node);
    for (const [, verb, name] of text.matchAll(WRITE)) {
      if (verb !== verb.toUpperCase() && !LOWER_CASE_SQL.test(text)) continue;
      const fault = faultOf(name.replaceAll('"', '').replace(/^.*\./, '').toLowerCase(), feature);
      if (fault) faults.push([file.getLineAndCharacterOfPosition(node.getStart(file)).line, fault]);
    }
    ts.forEachChild(node, visit);
  })(file);
  return faults;
}

function mentions(source) {
  return source.split('\n').flatMap((text, line) => {
    const word = FEATURE_WORD.exec(text.replace(OTHER_SENSES, ''))?.[0].toLowerCase();
    return word ? [[line, `mentions ${word}, which only its feature should know`]] : [];
  });
}

const paths = readdirSync('src', { recursive: true })
  .map((path) => path.replaceAll('\\', '/'))
  .filter((path) => path.endsWith('.ts'))
  .sort();
const errors = paths.flatMap((path) => {
  const source = readFileSync(`src/${path}`, 'utf8');
  return [
    ...(path.startsWith('store/') ? [] : wrongWrites(path, source)),
    ...(/^(engine|store)\/(?!migrations\/|schema\/)/.test(path) ? mentions(source) : []),
  ].map(([line, fault]) => `src/${path}:${line + 1} ${fault}`);
});
console.log([...errors, `${errors.length} faults in ${paths.length} files`].join('\n'));
process.exitCode = errors.length === 0 ? 0 : 1;
