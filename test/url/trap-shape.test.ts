import { expect, test } from 'vitest';
import { shapeTrap } from '../../src/url/traps/trap-shape.ts';
import { at } from './at.ts';

test.each([
  ['a repeating path', '/', (path) => `${path}lib/v1/`, /segment is repeated/],
  ['a long repeating path', '/', (path) => `${path}one/two/three/four/`, /segments are repeated/],
  ['repeating slashes', '/', (path) => `${path}a//`, /repeated/],
  ['a deepening path', '/', (path, i) => `${path}d${i}/`, /deep/],
  ['the same parameter', '/f?q=1', (path) => `${path}&p=2`, /parameter is repeated/],
  ['the same name', '/f?q=1', (path, i) => `${path}&p=${i}`, /name is repeated/],
  ['new names', '/f?q=1', (path, i) => `${path}&p${i}=1`, /more than 24 parameters/],
  ['an entity escaped again', '/f?a&b', (path) => path.replace('&', '&amp;'), /repeated/],
  ['a nested return address', '/in', (path) => `/in?next=${encodeURIComponent(path)}`, /escaped/],
  ['an unescaped return address', '/in', (path) => `/in?next=${path}`, /repeated/],
  ['a growing value', '/f?trail=home', (path) => `${path},shop`, /value repeats/],
  ['a growing name', '/', (path) => path + 'x'.repeat(500), /longer than 4096/],
])('%s ends within 25 steps', (_, start, grow, rule) => {
  let path = start;
  for (let i = 0; i < 25 && !shapeTrap(at(path)); i++) path = grow(path, i);
  expect(shapeTrap(at(path))).toMatch(rule);
});

test.each([
  '/',
  '/2001/01/01/01/01/',
  '/index/a/a/a/aardvark',
  '/git/git/tree/main/src/main/java/org/git/Main.java',
  '/web/2020/https://b.test/a/b',
  '/s?tag=a&tag=b&tag=c&tag=d&tag=e&page=2&&&&',
  '/in?next=%2Fa%3Fnext%3D%252Fb',
  `/chart?values=${'0,'.repeat(40)}`,
  `/${'o'.repeat(200)}`,
])('%s is no trap', (path) => expect(shapeTrap(at(path))).toBeNull());
