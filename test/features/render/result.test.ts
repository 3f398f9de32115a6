import { expect, test } from 'vitest';
import { resultOf } from '../../../src/features/render/result.ts';
import { prose } from '../../support/site.ts';

const framed = (content) => `<nav><a href=/>Home</a></nav><div id=app>${content}</div><script src=/app.js></script>`;
const failing = (url, status) => ({ kind: 'script', note: { url, status }, isPassing: status >= 500, hasEnded: true });
const OWN = failing('https://static.example.com/a.js', 503);
const ADS = failing('https://ads.example.net/a.js', 503);
const GOOD = framed(prose('good'));

test.each([
  ['content', GOOD, {}, [], 'document'],
  ['little content', framed('Price: 5'), { wasRendered: true }, [], 'document'],
  ['the shell as it was', framed('Loading…'), {}, [], 'unrendered'],
  ['nothing at all', '<body></body>', {}, [], 'unrendered'],
  [
    'only menus, where there was content',
    framed('<nav><a href=/a>A</a></nav>'),
    { wasRendered: true },
    [],
    'unrendered',
  ],
  ['nothing but noindex', `<meta name=robots content=noindex>${framed('')}`, { wasRendered: true }, [], 'document'],
  ["content, without another site's script", GOOD, {}, [ADS], 'document'],
  ["the shell, without another site's script", framed('Loading…'), { isLastTry: true }, [ADS], 'retry'],
  ['content, without its own script', GOOD, {}, [OWN], 'retry'],
  ['that on the last try', GOOD, { isLastTry: true, wasRendered: true }, [OWN], 'document'],
  ['an error message, where there was content', framed('Oops'), { isLastTry: true, wasRendered: true }, [OWN], 'retry'],
  ['content, without a script that is gone', GOOD, {}, [failing('https://example.com/a.js', 404)], 'document'],
])('a page that shows %s', (_, html, state, loads, type) => {
  const source = { url: 'https://example.com/', body: Buffer.from(framed('Loading…')), charset: 'utf-8', ...state };
  expect(resultOf({ type: 'document', html }, source, loads).type).toBe(type);
});

test.each([
  ['its own script has failed', {}, [OWN], 'retry'],
  ['that on the last try', { isLastTry: true }, [OWN], 'redirect'],
  ['that where there was content', { isLastTry: true, wasRendered: true }, [OWN], 'retry'],
  ["another site's script has failed", {}, [ADS], 'redirect'],
  ['its own script is still on its way', {}, [{ ...OWN, hasEnded: false }], 'redirect'],
])('a page that navigates away when %s', (_, state, loads, type) => {
  const page = { type: 'redirect', url: 'https://example.com/error' };
  expect(resultOf(page, { url: 'https://example.com/', ...state }, loads).type).toBe(type);
});
