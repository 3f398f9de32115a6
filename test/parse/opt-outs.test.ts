import { describe, expect, test } from 'vitest';
import { purposesIn } from '../../src/core/purposes.ts';
import { headerSignals } from '../../src/parse/opt-outs/page-signals.ts';
import { refusedBySignal, refusedByUsage } from '../../src/parse/opt-outs/preferences.ts';
import { refusalsOf, refusedBy } from '../../src/parse/opt-outs/refusals.ts';
import { parseTdmFile } from '../../src/parse/opt-outs/tdm-file.ts';
import { readPage } from '../../src/parse/read-page.ts';
import { parseRobots, robotsVerdict } from '../../src/parse/robots/robots.ts';

const AI = ['ai-input', 'ai-train'];

function optOuts({ robots = '', tdm = [], headers = [], html = '' }, path = '/') {
  const site = {
    usage: parseRobots(Buffer.from(robots)).usage,
    tdm: parseTdmFile(Buffer.from(JSON.stringify(tdm))).rules,
  };
  const signals = [...headerSignals(headers), ...readPage(Buffer.from(html), 'html', null).signals];
  return purposesIn(refusedBy(refusalsOf(site, { origin: 'https://a.test', path }, signals)));
}

test.each([
  ['search=yes, ai-train=no', ['ai-train']],
  ['Search = NO,AI-Input=no', ['search', 'ai-input']],
  ['ai-train=nope, research=no, train-ai=no', []],
])('Content-Signal: %s', (value, refused) => expect(purposesIn(refusedBySignal(value))).toEqual(refused));

test.each([
  ['train-ai=n', ['ai-train']],
  ['train-ai=y,\tsearch=n , ai-use=n;why="a, b"', ['search', 'ai-input']],
  ['other=(a "b";c=1.5 ?0), train-ai=n', ['ai-train']],
  ['bots=n, search=y', AI],
  ['all=y, train-genai=n', ['ai-train']],
  ['ai-output=n', ['search', 'ai-input']],
  ['train-ai=n, train-ai=y', []],
  ['train-ai=n, train-ai, search="n"', []],
  ['train-ai=no, ai-train=n', []],
  ['search=n, Train-AI=n', []],
  ['search=n,', []],
  ['note="x, train-ai=n"', []],
])('Content-Usage: %s', (value, refused) => expect(purposesIn(refusedByUsage(value))).toEqual(refused));

describe('in robots.txt', () => {
  test('the longest path decides, lines of one path add up, and so do the two fields', () => {
    const robots = `User-agent: *
      Content-Usage: train-ai=n # everywhere
      Content-Usage: /ok/ train-ai=y
      Content-Usage: /ok/*.pdf$\tsearch=n
      Content-Usage: /ok/*.pdf$ ai-use=n
      Content-Signal: /ok/café ai-train=no`;
    const paths = ['/', '/ok/', '/ok/a.pdf', '/ok/a.pdf?x', '/ok/caf%C3%A9'];
    const expected = [['ai-train'], [], ['search', 'ai-input'], [], ['ai-train']];
    expect(paths.map((path) => optOuts({ robots }, path))).toEqual(expected);
  });

  test.each([
    ['User-agent: other\nContent-Signal: search=no\nUser-agent: *\nAllow: /', []],
    ['User-agent: *\nContent-Signal: search=yes\nUser-agent: other\nContent-Signal: search=no', []],
    ['User-agent: *\nContent-Usage: search=n\nUser-agent: Treadlight\nAllow: /', []],
    ['User-agent: other\nUser-agent: treadlight\nContent-Usage: search=n', ['search']],
    ['Content-Signal: search=no\nUser-agent: treadlight\nAllow: /', ['search']],
    ['# Content-Signal: search=no\nUser-agent: *', []],
  ])('only our group counts: %j', (robots, refused) => expect(optOuts({ robots })).toEqual(refused));

  test('Content-Usage is a rule, which ends a list of names, and Content-Signal is not', () => {
    const isAllowed = (line) =>
      robotsVerdict(parseRobots(Buffer.from(`User-agent: *\n${line}\nUser-agent: other\nDisallow: /`)), '/').allowed;
    expect(['Content-Usage: search=y', 'Content-Signal: search=yes'].map(isAllowed)).toEqual([true, false]);
  });
});

test.each([
  [{ headers: ['X-Robots-Tag', 'noarchive, NoAI'] }, AI],
  [{ headers: ['X-Robots-Tag', 'otherbot: noai'] }, []],
  [{ headers: ['X-Robots-Tag', 'noimageai', 'Content-Type', 'text/html'] }, []],
  [{ headers: ['X-Robots-Tag', 'noimageai', 'Content-Type', 'image/png'] }, AI],
  [{ headers: ['Content-Usage', 'search=n', 'content-usage', 'train-ai=n'] }, ['search', 'ai-train']],
  [{ html: '<meta name="Robots" content="index, noai">' }, AI],
  [{ html: '<meta name="otherbot" content="noai"><!-- <meta name="robots" content="noai"> -->' }, []],
  [{ robots: 'User-agent: *\nContent-Signal: ai-train=no', headers: ['Content-Signal', 'ai-train=yes'] }, ['ai-train']],
  [{ headers: ['tdm-reservation', '0', 'X-Robots-Tag', 'noai'] }, AI],
])('a reply: %j', (given, refused) => expect(optOuts(given)).toEqual(refused));

describe('TDMRep', () => {
  const rule = (location, value) => ({ location, 'tdm-reservation': value });
  const meta = (value) => `<meta name="tdm-reservation" content="${value}">`;

  test('the first matching rule decides, however short', () => {
    const tdm = [null, rule('/a/*.jpg', 0), rule('/b', 2), rule('/a/', 1), rule('/a/free/', 0)];
    const paths = ['/a/x.jpg', '/a/free/x', '/b', '/A/'];
    expect(paths.map((path) => optOuts({ tdm }, path))).toEqual([[], AI, [], []]);
  });

  test.each([
    [{ tdm: [rule('/', 1)], headers: ['TDM-Reservation', '0'] }, []],
    [{ tdm: [rule('/', 1)], headers: ['TDM-Reservation', 'no'] }, AI],
    [{ headers: ['tdm-reservation', '1'], html: meta(0) }, []],
    [{ headers: ['tdm-reservation', '0'], html: meta(0) + meta(1) + meta(0) }, AI],
  ])('the nearer place supersedes: %j', (given, refused) => expect(optOuts(given)).toEqual(refused));

  test('a file may have a byte order mark, a page is no file, and damage is reported', () => {
    const text = `\ufeff${JSON.stringify(rule('/', 1))}`;
    for (const encoding of ['utf8', 'utf16le']) expect(parseTdmFile(Buffer.from(text, encoding)).rules).toHaveLength(1);
    expect(parseTdmFile(Buffer.from('<!doctype html>'))).toEqual({ rules: [] });
    expect(parseTdmFile(Buffer.from('[{"location": '))).toEqual({ failure: 'it is not valid JSON' });
    expect(parseTdmFile(Buffer.from('['.padEnd(2 ** 20)))).toEqual({ failure: 'it is larger than 512 KiB' });
  });
});
