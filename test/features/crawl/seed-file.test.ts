import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readSeeds } from '../../../src/features/crawl/seeds/seed-file.ts';
import { parseSeed } from '../../../src/features/crawl/seeds/seed-text.ts';
import { inChunks, SAVED_FORMS } from '../../parse/saved-forms.ts';

async function read(content) {
  const [seeds, warnings] = [[], []];
  const warn = (message) => warnings.push(message);
  for await (const batch of readSeeds(inChunks(content), { name: 'seeds', warn })) seeds.push(...batch);
  return { urls: seeds.map(({ url }) => url), priorities: seeds.map(({ priority }) => priority), warnings };
}

const [A, B] = ['https://a.example/', 'https://b.example/'];
const MAP = 'https://example.net/map/@51.5,0.1;z=3';
const SAMPLE = ['https://example.com/', 'https://example.org/', MAP, 'https://xn--bcher-kva.example/caf%C3%A9?q=1'];

describe('parseSeed', () => {
  test.each([
    ['HTTP://A.Example:8080', 'http://a.example:8080/', false],
    ['http://intranet/my file.pdf', 'http://intranet/my%20file.pdf', false],
    [`\u00a0“${A}”\u200b `, A, false],
    [`<${A}>`, A, false],
    [`'${A}',`, A, false],
    [`- [home](${A})`, A, false],
    [`=HYPERLINK("${A}","home")`, A, false],
    [`${A}#top  # the home page`, `${A}#top`, false],
    ['a.example', A, true],
    ['//a.example', A, true],
    ['localhost:3000/x', 'https://localhost:3000/x', true],
    ['127.0.0.1:81', 'https://127.0.0.1:81/', true],
    ['[::1]:81', 'https://[::1]:81/', true],
    ['пример.рф', 'https://xn--e1afmkfd.xn--p1ai/', true],
  ])('takes %s', (text, url, bare) => expect(parseSeed(text)).toEqual({ url, bare, priority: null }));

  test.each([
    ...['', 'url', '12', '1.5', '01.02.2024', 'me@a.example', 'mailto:me@a.example', 'ftp://a.example/', '/path'],
    ...['https://', 'htp://a.example', 'https//a.example', `http://${A}`, 'a.example,5', `${A} ${B}`, `${A}x\ty`],
  ])('refuses "%s"', (text) => expect(parseSeed(text)).toBeNull());
});

describe('readSeeds', () => {
  test.each(SAVED_FORMS)('the samples saved as %s', async (_, save) => {
    const sample = (name) => read(save(readFileSync(`test/fixtures/input/${name}`, 'utf8')));
    expect(await sample('seeds.txt')).toMatchObject({ urls: [...SAMPLE, 'http://example.com:8080/a'], warnings: [] });
    expect(await sample('seeds.csv')).toEqual({ urls: SAMPLE, priorities: [2, 0.5, 1.25, null], warnings: [] });
  });

  test.each([
    ['comments and blanks', `# sites, urls\n\n  ${A}  \n// ${B}old\n"${B}"\n\n`],
    ['one column', `URL\n${A}\n${B}`],
    ['ranks', '1,a.example\n2,b.example'],
    ['a row commented out', `url,name\n${A},A\n#https://c.example/,C\n${B},B`],
    ...[';', '|', ' ', '; ', '\n', ','].map((gap) => [
      `two URLs in a cell, with ${JSON.stringify(gap)}`,
      `name,url\nA,"${A}${gap}${B}"\nname,url`,
    ]),
    ['a spreadsheet error beside the URL', '#N/A,a.example\n2,b.example'],
    ['a ranking with a header', 'GlobalRank,Domain,TLD,IDN_Domain\n1,a.example,x,a.example\n2,b.example,x,b.example'],
    ['title rows', `Our links, 2024;;\n;;\nName;Web Site;Mail\nA;${A};me@a.example\n;;\nB;${B};`],
    ['a sep= line', `sep=^\nname^url\nA^${A}\nB^${B}`],
    ['tabs and no header', `A, Inc.\t${A}\nB\t${B}`],
    ['a header in another language', `Nom;Adresse\nA;${A}\nB;${B}`],
    ['a Markdown table', `| name | url |\n|---|---|\n| A | ${A} |\n| B | ${B} |`],
    ['aligned columns', `rank  url\n1     ${A}\n2     ${B}`],
    ['a header in a comment', `# name,url\nA,${A}\nB,${B}`],
    ['a repeated header', `name,url\nA,${A}\nname,url\nB,${B}`],
    ['url beside other URLs', `domain,logo url,Url\nc.example,${B}l,${A}\nd.example,${B}l,${B}`],
    ['quoted line ends', `note,url\n"see ""this"",\nhttps://c.example/",${A}\n, "${B}" `],
    ['a stray quote', `name,url\n"A,${A}\n"B",${B}`],
    ['empty last cells', `${A},,\n${B},,`],
    ['notes and no header', `${A},Home page\n${B},Shop`],
  ])('%s', async (_, text) => expect(await read(text)).toMatchObject({ urls: [A, B], warnings: [] }));

  test.each([',,', ';;;'])('empty columns (%s) are no part of a path or a domain', async (end) => {
    expect(await read(`${A}x${end}\r\n${B}y${end}`)).toMatchObject({ urls: [`${A}x`, `${B}y`], warnings: [] });
    expect(await read(`a.example${end}\r\nb.example${end}`)).toMatchObject({ urls: [A, B], warnings: [] });
  });

  test.each([
    ['a list', (urls) => urls.join('\n')],
    ['one column', (urls) => `url\n${urls.join('\n')}`],
    ['a last column', (urls) => `rank,url\n${urls.map((url, index) => `${index},${url}`).join('\n')}`],
  ])('separators in the URLs of %s stay', async (_, write) => {
    const urls = [MAP, `${A}x;jsessionid=1`, `${A}?to=${A},${B}`, `${B}a,b.html`, `${B}?f=a|b`];
    expect(await read(write(urls))).toMatchObject({ urls, warnings: [] });
  });

  test('a header with unknown words is told by its shape', async () => {
    const table = `Top pages,Clicks,CTR\n${A}a,10,5%\n${B}b,1,5%`;
    expect(await read(table)).toMatchObject({ urls: [`${A}a`, `${B}b`], warnings: [] });
  });

  test.each([
    [`Name,URL\n#1 Boat Hire,${A}\nFerry,${B}`, [A, B], 'was added'],
    [`#,URL\n#1,${A}\n#2,${B}`, [A, B], 'was added'],
    [`Name,URL\n# Boat Hire,${A}\nFerry,${B}`, [B], 'was skipped'],
    ['1,a.example\n#2,c.example\n3,b.example', [A, B], 'was skipped'],
  ])('a row that starts with # is never dropped in silence: %j', async (text, urls, linkStatus) => {
    const result = await read(text);
    expect(result.urls).toEqual(urls);
    expect(result.warnings[0]).toMatch(new RegExp(`line 2: .* starts with "#", and ${linkStatus}`));
  });

  test('a list that could be a table stays whole, and says so', async () => {
    const urls = [`${A}a,1`, `${B}b,2`];
    expect(await read(urls.join('\n'))).toMatchObject({ urls, warnings: [expect.stringContaining('add a header')] });
  });

  test.each([
    [';', ['0,5', '1.500', '1\u00a0500', '1,250', '1.234,5'], [0.5, 1500, 1500, 1.25, 1234.5]],
    [',', ['"0,5"', '２', '80%', '1E+3', ''], [0.5, 2, 0.8, 1000, null]],
    ['\t', ['0.5', '1,500', '1.000'], [0.5, 1500, 1]],
    ['\t', ['1,500', '1.500', '0', '-1', 'NaN', '#DIV/0!'], [null, null, null, null, null, null]],
  ])('priorities separated by %j: %j', async (separator, cells, priorities) => {
    const result = await read([`URL${separator} Priority`, ...cells.map((cell) => A + separator + cell)].join('\n'));
    expect(result.priorities).toEqual(priorities);
    const bad = cells.filter((cell, index) => cell !== '' && priorities[index] === null);
    expect(result.warnings.filter((warning) => warning.includes('the priority'))).toHaveLength(bad.length);
  });

  test('a URL that may have been split at a separator is not guessed at', async () => {
    const { urls, warnings } = await read(`url,priority\n${A},1\n${B}a,b,2`);
    expect(urls).toEqual([A]);
    expect(warnings[0]).toMatch(/^seeds, line 3: .* more cells than the header/);
  });

  test('warnings are numbered, harmless, capped and counted', async () => {
    const { urls, warnings } = await read(`${A}\n\nftp://me:secret@a.example/\x1b[2J\n${'oops\n'.repeat(99)}${B}`);
    expect(urls).toEqual([A, B]);
    expect(warnings).toHaveLength(21);
    expect(warnings[0]).toContain('seeds, line 3: "ftp://me:***@a.example/ [2J" is not');
    expect(warnings[20]).toBe('seeds: 100 lines have a fault; the first 20 are listed.');
  });

  test.each([
    ['', /no seeds/],
    ['# none\nurl\n', /no seeds/],
    ['\nhello\nworld', /no usable line \(line 2 is "hello"\)/],
    [`from,to\n${A},${B}`, /ambiguous: columns 1 and 2/],
    [`source url;target url\n${A};${B}`, /ambiguous/],
    [`${A}x,${B}\n${A}y,${B}`, /ambiguous/],
    [`PK\x03\x04\n${A}`, /xlsx.*Save it as CSV/],
    [Buffer.from(Array.from({ length: 999 }, (_, index) => index * 7)), /binary.*Save it as CSV/],
  ])('refusal %# comes before any seed or warning', async (content, message) => {
    const first = readSeeds(inChunks(content), { name: 'seeds', warn: expect.unreachable }).next();
    await expect(first).rejects.toMatchObject({ code: 'invalid-seeds', message: expect.stringMatching(message) });
  });

  test('rows and line numbers hold across batches, after a long preamble', async () => {
    const urls = Array.from({ length: 3000 }, (_, index) => A + index);
    const rows = urls.map((url) => `"two,\nmore\nlines",${url}\n`).join('');
    const result = await read(`${'# note\n'.repeat(2500)}note,url\n${rows}x,oops`);
    expect(result.urls).toEqual(urls);
    expect(result.warnings[0]).toContain('line 11502:');
  });

  test('an endless source is read only as far as it is used', async () => {
    async function* endless() {
      for (;;) yield Buffer.from(`${A}\n`.repeat(100));
    }
    const { value } = await readSeeds(endless(), { name: 'seeds', warn: expect.unreachable }).next();
    expect(value).toHaveLength(1900);
  });

  test('any bytes give http URLs or a refusal', async () => {
    const piece = fc.constantFrom(A, 'b.example', 'url', 'priority', 'sep=', '1,5', ...'",;\t| \n\r#\0é');
    const text = fc.array(piece, { maxLength: 40 }).map((pieces) => pieces.join(''));
    const property = fc.asyncProperty(fc.oneof(text, fc.uint8Array()), async (content) => {
      const result = await read(content).catch((error) => error);
      if (result instanceof Error) expect(result.code).toBe('invalid-seeds');
      else expect(result.urls.filter((url) => /^https?:/.test(url) && new URL(url).href === url)).toEqual(result.urls);
    });
    await fc.assert(property, { seed: 1, numRuns: 500 });
  });
});
