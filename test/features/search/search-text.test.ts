import fc from 'fast-check';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import {
  fts5Query,
  indexTokens,
  marksIn,
  parseQuery,
  snippet,
  tsQuery,
  tsVector,
} from '../../../src/features/search/search-text.ts';
import { Sqlite } from '../../../src/store/drivers/sqlite/binding.ts';
import { describeWith } from '../../support/servers.ts';

const PAGES = {
  latin: 'Crème BRÛLÉE in der Straße, Łódź; call json.dumps() or not',
  japanese: '東京都に住む猫はｶﾞｲﾄﾞのiPhone用コーヒー',
  chinese: '我们在北京大学学习。京东',
  korean: '서울에서 한국어를 배웁니다',
  thai: 'ฉันชอบกินน้ำแข็ง',
  hindi: 'हिन्दी किताब Ελλάς',
  unseen: 'ท่า\u200bเรือ har\u200bbour\u2060master \u200fкиїв\u200e м\u02bcята Hawai\u02bbi l’eau',
  long: `${Array.from({ length: 20_000 }, (_, n) => `w${n}`).join(' ')} late phrase`,
};
const QUERIES = [
  ['creme brulee', 'latin'],
  ['STRASSE lodz', 'latin'],
  ['"crème brûlée"', 'latin'],
  ['"brulee creme"', ''],
  ['json.dumps', 'latin'],
  ['OR NOT (call*', 'latin'],
  ['"call', 'latin'],
  ['crem', ''],
  ['東京', 'japanese'],
  ['猫', 'japanese'],
  ['京', 'japanese chinese'],
  ['ガイド', 'japanese'],
  ['カイト', ''],
  ['iphone用', 'japanese'],
  ['コーヒー', 'japanese'],
  ['北京大学', 'chinese'],
  ['习', 'chinese'],
  ['习京', ''],
  ['한국어', 'korean'],
  ['서울'.normalize('NFD'), 'korean'],
  ['น้ำ', 'thai'],
  ['กิน', 'thai'],
  ['किताब', 'hindi'],
  ['कताब', ''],
  ['ΕΛΛΑΣ', 'hindi'],
  ...['ท่าเรือ', 'harbourmaster', 'harbour\ufeffmaster', 'Київ', "м'ята", 'м’ята', "Hawai'i", 'l\u02bceau'].map(
    (query) => [query, 'unseen'],
  ),
  ['"late phrase"', 'long'],
];
const typed = fc.string({
  unit: fc.oneof(
    fc.constantFrom(...`"'\\:*&|!()^-<> \0a東`),
    fc.string({ unit: 'binary', minLength: 1, maxLength: 1 }),
  ),
});

function searches(find, finds) {
  test.each(QUERIES)('%s finds %j', async (query, expected) => {
    expect((await find(parseQuery(query))).join(' ')).toBe(expected);
  });

  test('any text is a valid query that finds itself', async () => {
    const property = fc.asyncProperty(typed, async (text) => {
      const query = parseQuery(text);
      fc.pre(query.length > 0);
      expect(await finds(text, query)).toBe(true);
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });
}

describe('SQLite', () => {
  const db = new Sqlite(':memory:');
  db.exec("CREATE VIRTUAL TABLE pages USING fts5(name UNINDEXED, tokens, tokenize='ascii')");
  const add = (name, text) => db.prepare('INSERT INTO pages VALUES (?, ?)').run(name, indexTokens(text).join(' '));
  const find = (query) =>
    db.prepare('SELECT name FROM pages WHERE pages MATCH ? ORDER BY rowid').pluck().all(fts5Query(query));
  for (const [name, text] of Object.entries(PAGES)) add(name, text);
  afterAll(() => db.close());
  searches(find, (text, query) => {
    db.exec('BEGIN');
    add('self', text);
    const found = find(query).includes('self');
    db.exec('ROLLBACK');
    return found;
  });
});

describeWith(['postgres'], 'PostgreSQL', (servers) => {
  let client: pg.Client;
  beforeAll(async () => {
    client = new pg.Client(servers.postgres.url);
    await client.connect();
    await client.query('CREATE TABLE pages (id serial, name text, tokens tsvector)');
    for (const [name, text] of Object.entries(PAGES)) {
      await client.query('INSERT INTO pages (name, tokens) VALUES ($1, $2)', [name, tsVector(['A title', '', text])]);
    }
  });
  afterAll(() => client.end());
  const find = async (query) =>
    (await client.query('SELECT name FROM pages WHERE tokens @@ $1::tsquery ORDER BY id', [tsQuery(query)])).rows.map(
      (row) => row.name,
    );
  const finds = async (text, query) =>
    (await client.query('SELECT $1::tsvector @@ $2::tsquery AS found', [tsVector([text]), tsQuery(query)])).rows[0]
      .found;
  searches(find, finds);

  test('a page of too many words still fits', async () => {
    const text = `first ${'ﷺ'.repeat(500)} ${Array.from({ length: 120_000 }, (_, n) => `word${n}`).join(' ')}`;
    expect(await finds(text, parseQuery('first'))).toBe(true);
  });
});

test('punctuation alone asks for nothing', () => {
  expect(parseQuery(' "" *:() ')).toEqual([]);
});

describe('snippet', () => {
  const filler = 'lorem ipsum '.repeat(50);
  test('shows the stretch with the most terms, as written', () => {
    const line = snippet(`café ${filler} Un CAFÉ\n\u001bnoir ${filler}`, parseQuery('noir cafe'));
    expect(line).toMatch(/^…(lorem|ipsum) .* Un CAFÉ noir .*(lorem|ipsum)…$/);
    expect(line.length).toBeLessThanOrEqual(202);
  });

  test('finds a character inside a run', () => {
    expect(snippet(`${'あ'.repeat(500)}猫${'い'.repeat(500)}`, parseQuery('猫'))).toContain('あ猫い');
  });

  test('falls back to the start', () => {
    expect(snippet('Short text', parseQuery('absent'))).toBe('Short text');
  });
});

test.each([
  ['securite', 'La SÉCURITÉ, et la sécurité', ['SÉCURITÉ', 'sécurité']],
  ['la', 'Langues de la Terre', ['la']],
  ['鍵', '秘密鍵を使う鍵', ['鍵', '鍵']],
  ['暗号化', 'SSL暗号化と暗号', ['暗号化']],
  ['सुरक्षा', 'यह सुरक्षा है', ['सुरक्षा']],
  ['mod_rewrite', 'rewrite with mod_rewrite, a mod', ['mod_rewrite']],
  ['strasse "stone bridge" bridge', '😀 Straße by a stone bridge', ['Straße', 'stone bridge']],
])('marks %j where the index would find it', (query, text, expected) => {
  expect(marksIn(text, parseQuery(query)).map(({ start, end }) => text.slice(start, end))).toEqual(expected);
});
