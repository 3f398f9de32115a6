import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Blocklist } from '../../src/url/blocklist.ts';
import { at } from './at.ts';

test.each([
  ['\ufeff Bad.Test. # why', 'bad.test', ['//bad.test', '//a.b.bad.test.:81/x'], ['//notbad.test', '//bad.test.org']],
  ['*.bad.test', 'bad.test', ['//a.bad.test'], ['//test']],
  ['bücher.test', 'xn--bcher-kva.test', ['//www.bücher.test'], ['//bucher.test']],
  ['||bad.test^', 'bad.test', ['//a.bad.test'], ['/']],
  ['0.0.0.0\tone.test bad.test #ads', 'bad.test', ['//bad.test'], ['//0.0.0.0']],
  ['https://a.test/~x/', 'http://a.test/~x/', ['/~x/', '/%7Ex/y?z', '//a.test:81/~x/'], ['/~x', '//b.a.test/~x/']],
  ['a.test/get?id=1', 'http://a.test/get?id=1', ['/get?id=1', '/get?utm_id=2&id=1'], ['/get?id=2']],
  ['http://a.test', 'http://a.test/', ['/x'], ['//a.test.org/']],
  ['192.0.2.1:81', 'http://192.0.2.1:81/', ['//192.0.2.1:81/x'], ['//192.0.2.1:811/']],
  ['192.0.2.9/25 ; SBL1', '192.0.2.0/25', ['//192.0.2.127', '//[::ffff:192.0.2.1]'], ['//192.0.2.128']],
  ['192.0.2.1', '192.0.2.1', ['//192.0.2.1:81', '//0xc0000201'], ['//192.0.2.10']],
  ['2001:DB8::/32', '2001:db8::/32', ['//[2001:db8:1::1]'], ['//[2001:db9::1]']],
  ['::/0', '::/0', ['//[2001:db8::1]'], ['//192.0.2.1']],
  ['0.0.0.0/0', '0.0.0.0/0', ['//192.0.2.1'], ['//[2001:db8::1]', '/']],
])('%s', (line, entry, blocked, others) => {
  const list = new Blocklist();
  expect(list.add(line)).toBe(true);
  for (const href of blocked) expect(list.match(at(href)), href).toBe(entry);
  for (const href of others) expect(list.match(at(href)), href).toBeNull();
});

test.each(['', ' ', '# a', '! a', '; a', '[Adblock Plus 2.0]', '127.0.0.1 localhost', 'fe80::1%lo0 localhost'])(
  '%j is no entry, and no fault',
  (line) => {
    const list = new Blocklist();
    expect([list.add(line), list.size]).toEqual([true, 0]);
  },
);

test.each([
  'two words',
  '192.0.2.0/33',
  '999.1.1.1',
  '/ads/',
  '@@||a.test^',
  '||a.test^$script',
  'a.test##.banner',
  'ftp://a.test/',
  '<html>',
])('%j is a bad line', (line) => {
  const list = new Blocklist();
  expect([list.add(line), list.size]).toEqual([false, 0]);
});

test('a long list holds each entry once, and nothing else', () => {
  const list = new Blocklist();
  const numbers = Array.from({ length: 20_000 }, (_, i) => i);
  for (const i of [...numbers, ...numbers]) list.add(`host${i}.test`);
  list.add('192.0.2.0/24');
  expect(list.size).toBe(20_001);
  expect(numbers.filter((i) => list.matchHost(`www.host${i}.test`) !== `host${i}.test`)).toEqual([]);
  expect(numbers.filter((i) => list.matchHost(`host${i}x.test`))).toEqual([]);
  expect(['192.0.2.7', '192.0.3.7', 'junk'].map((a) => list.matchAddress(a))).toEqual(['192.0.2.0/24', null, null]);
});

test('no line throws', () => {
  const parts = fc.oneof(
    fc.constantFrom(...'1 . : :: / % [ ] || ^ * http:// ffff é'.split(' '), ' '),
    fc.ipV4(),
    fc.ipV6(),
  );
  const list = new Blocklist();
  fc.assert(
    fc.property(fc.array(parts, { maxLength: 6 }), (line) => {
      expect(list.add(line.join(''))).toBeTypeOf('boolean');
      list.matchHost(line.join(''));
      list.matchAddress(line.join(''));
    }),
    { seed: 3, numRuns: 2000 },
  );
});

test('a comment may touch the last name of a hosts-file line', () => {
  const list = new Blocklist();
  expect(list.add('0.0.0.0 bad.example#reported twice')).toBe(true);
  expect([list.matchHost('bad.example'), list.size]).toEqual(['bad.example', 1]);
});
